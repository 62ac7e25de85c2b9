"""What every table is built on."""

from sqlalchemy import Dialect, MetaData, Text, TypeDecorator

metadata = MetaData()


class AnyText(TypeDecorator[str]):
    """People's text. PostgreSQL refuses NUL, and neither database takes half of a surrogate pair."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "\ufffd").encode(errors="replace").decode()
