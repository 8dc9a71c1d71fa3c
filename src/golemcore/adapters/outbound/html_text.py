def html_to_text(html: str) -> str:
    raise NotImplementedError
