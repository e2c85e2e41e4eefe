supported: tuple[str, ...]
active: str
