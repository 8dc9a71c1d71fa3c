"""Chromium, driven by Playwright, which is imported at first use."""
