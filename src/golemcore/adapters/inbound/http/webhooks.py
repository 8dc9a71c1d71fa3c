from typing import Any

from fastapi import APIRouter


def webhook_routes(intake: Any) -> APIRouter:
    return APIRouter()
