services:
  golemcore:
    build: .
    restart: unless-stopped
    ports:
      - "${PUBLISH_HOST:-127.0.0.1}:${PUBLISH_PORT:-8080}:8080"
    volumes:
      - workspace:/app/workspace
      - sandbox:/app/sandbox
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # Each comes from your shell or from .env. They are named one by one, because a .env written for the host may hold
    # paths and a listening address that are wrong in here.
    environment:
      - OPENAI_API_KEY
      - OPENAI_BASE_URL
      - ANTHROPIC_API_KEY
      - GOOGLE_API_KEY
      - GEMINI_API_KEY
      - OPENROUTER_API_KEY
      - DEEPSEEK_API_KEY
      - OLLAMA_API_BASE
      - BOT_ROUTER_DEFAULT_MODEL
      - BOT_ROUTER_FAST_MODEL
      - BOT_ROUTER_SMART_MODEL
      - BOT_ROUTER_CODING_MODEL
      - BOT_ROUTER_DEFAULT_MODEL_REASONING
      - BOT_ROUTER_FAST_MODEL_REASONING
      - BOT_ROUTER_SMART_MODEL_REASONING
      - BOT_ROUTER_CODING_MODEL_REASONING
      - BOT_ROUTER_FALLBACK_MODELS
      - TELEGRAM_BOT_TOKEN
      - TELEGRAM_ALLOWED_USERS
      - TELEGRAM_ENABLED
      - BOT_HTTP_TOKEN
      - BOT_NAME
      - BOT_TIMEZONE
      - BOT_LOG_LEVEL
      - HF_TOKEN

volumes:
  workspace:
  sandbox:
