# The tools come from .venv, so their versions are those of requirements.lock. `./run install` puts them there.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix --force-exclude
        language: system
        types: [python]
        require_serial: true
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --force-exclude
        language: system
        types: [python]
        require_serial: true
      - id: mypy
        name: mypy
        entry: .venv/bin/mypy
        language: system
        files: ^(src/|pyproject\.toml$)
        pass_filenames: false
      - id: lint-imports
        name: lint-imports
        entry: .venv/bin/lint-imports
        language: system
        files: ^(src/|pyproject\.toml$)
        pass_filenames: false
      - id: lock
        name: requirements.lock covers pyproject.toml
        entry: .venv/bin/python -m pytest --quiet tests/packaging/test_lock.py
        language: system
        files: ^(pyproject\.toml|requirements\.lock)$
        pass_filenames: false
