import asyncio
import json

import yaml


async def until(condition, seconds=20):
    """Wait for `condition()` to be truthy, and return its value. The deadline only keeps a failure from hanging."""
    async with asyncio.timeout(seconds):
        while not (value := condition()):
            await asyncio.sleep(0.005)
    return value


async def never_answers(request):
    await asyncio.Event().wait()


def write_skill(workspace, name, description, body=None, **header):
    path = workspace / "skills" / name / "SKILL.md"
    path.parent.mkdir(parents=True, exist_ok=True)
    header = yaml.safe_dump({"name": name, "description": description, **header}, sort_keys=False)
    path.write_text(f"---\n{header}---\n{body or f'RULE-{name}'}\n", "utf-8")
    return path


def verdict(skill, tier="default", confidence=0.9):
    return json.dumps({"skill": skill, "confidence": confidence, "model_tier": tier})
