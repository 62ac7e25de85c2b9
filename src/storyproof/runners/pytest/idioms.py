"""What common Python code and its frameworks mean: statuses, writes, queries, guards, start-up, and mere wording."""

import ast
import re
from collections import Counter
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import lru_cache
from http import HTTPStatus
from pathlib import PurePath

from storyproof.core.faults import Fault
from storyproof.core.http import METHODS
from storyproof.python.nodes import constants, is_logging, is_text
from storyproof.python.trees import Function, dotted, last_name

TEXTUAL = (Fault.TEXT, Fault.MESSAGE, Fault.FIELD)
DESCRIPTIONS = {
    "description", "help", "help_text", "doc", "title", "repr", "summary", "tags", "example", "examples", "metadata",
    "responses", "response_description", "verbose_name", "verbose_name_plural", "json_schema_extra", "comment",
}  # fmt: skip

_STATUSES = {status.value for status in HTTPStatus}
_TYPING_CALLS = {"TypeVar", "NewType", "ParamSpec", "namedtuple", "NamedTuple", "TypedDict", "isinstance"}
_TYPING_FORMS = {"Literal", "Annotated", "Optional", "Union", "Callable"}
_WRITES = re.compile(
    r"_*(add|append|extend|insert|save|commit|flush|create|update|delete|remove|pop|discard|clear|put|set|write|store"
    r"|persist|record|send|publish|emit|enqueue|execute|merge|bulk|unlink|dump)"
)
_CHECKS = re.compile(r"_*(abort|validate|check|ensure|require|verify|assert|raise|authori[sz]e|is_valid|full_clean)")
_GUARDS = re.compile(r"requir|auth|permi|admin|login|role|limit|throttl|protect|atomic", re.IGNORECASE)
_REGISTRATIONS = {
    *METHODS, "route", "api_route", "websocket", "api_view", "action",
    "command", "group", "option", "argument", "validates", "validator", "field_validator", "model_validator",
    "on_event", "middleware", "listens_for", "receiver", "task",
}  # fmt: skip
_INCIDENTAL_DECORATORS = {
    "dataclass", "define", "lru_cache", "wraps", "deprecated", "extend_schema", "swagger_auto_schema", "errorhandler",
}  # fmt: skip
_CLEANINGS = {"strip", "lstrip", "rstrip", "lower", "upper", "title", "casefold", "capitalize", "quantize", "distinct"}
_RECORDS = {"dict", "values", "create", "update", "replace", "bind", "bind_contextvars"}
_FILTERS = {"filter", "filter_by", "where", "exclude"}
_RANDOM_VALUES = {
    **dict.fromkeys(("uuid1", "uuid4", "uuid7"), "__import__('uuid').UUID(int=1, version=4)"),
    **dict.fromkeys(("token_hex", "token_urlsafe", "get_random_string"), repr("a1" * 16)),
}
_OPPOSITE_ORDERS = {"asc": "desc", "desc": "asc", "ASC": "DESC", "DESC": "ASC"}
_START_UP = re.compile(
    r"_*((create|make|build|get|init)_?(app|application|settings|config|engine|logger|db|database|session)"
    r"|(configure|setup|set_up|init|register|install|load)_(\w+_)?"
    r"(app|logging|config|settings|env|db|database|tables|handlers|routes|blueprints|extensions|middleware|cors)"
    r"|lifespan|(on_)?(startup|shutdown)|ready)$|.*(Config|Settings|Middleware)$"
)
_HOOKS = re.compile(r"(before|after|teardown)_(app_?)?(request|context)|middleware|on_event")
_WIRING = re.compile(
    r"FastAPI|Flask|APIRouter|Blueprint|CORS|add_middleware|include_router|register_blueprint|mount|configure"
    r"|create_(async_)?engine|(async_)?sessionmaker|load_dotenv"
)
_STARLETTE_RESPONSES = re.compile(r"((OR|U)?JSON|HTML|PlainText|Redirect|File|Streaming|Template)?Response")
_PLUMBING_MODULES = {"config", "settings", "conf", "middleware"}
_WIRING_MODULES = {"wsgi", "asgi", "urls", "apps", "admin", "extensions"}


def status_of(node: ast.AST) -> int | None:
    """Return the HTTP status that `404`, `status.HTTP_404_NOT_FOUND` or `HTTPStatus.NOT_FOUND` could stand for."""
    if isinstance(node, ast.Constant):
        return node.value if type(node.value) is int and node.value in _STATUSES else None
    if not isinstance(node, ast.Attribute | ast.Name):
        return None
    owner, _, name = dotted(node).rpartition(".")
    if found := re.match(r"HTTP_(\d{3})_", name):
        return int(found[1])
    return HTTPStatus[name].value if owner.endswith("HTTPStatus") and name in HTTPStatus.__members__ else None


def names_status(node: ast.AST) -> bool:
    """Return whether a name or a keyword is one that holds a status."""
    return last_name(node).lower() in ("status", "status_code", "http_status")


def status_within(parent: ast.AST, node: ast.expr) -> int | None:
    """Return the status in `abort(404)`, `make_response(body, 404)` or `return body, 404`."""
    match parent:
        case ast.Call(func=function) if re.search("abort|response|exception", last_name(function), re.IGNORECASE):
            return status_of(node)
        case ast.Tuple(elts=[body, second, *_]) if second is node and (is_text(body) or _is_body(body)):
            return status_of(node)
    return None


def _is_body(node: ast.expr) -> bool:
    return isinstance(node, ast.Dict) or bool(re.search("json|render|dump|dict|response", dotted(node).lower()))


def imports_fastapi(tree: ast.Module) -> bool:
    """Return whether a module imports FastAPI, whose route decorators look like Flask's but also take a status."""
    imports = (node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom))
    return any(re.match(r"(from|import) fastapi\b", ast.unparse(node)) for node in imports)


def has_default_status(route: ast.Call, handler: Function) -> bool:
    """Return whether a FastAPI route answers 200 because neither its decorator nor its handler gives a status."""
    is_given = any(keyword.arg in ("status_code", None) for keyword in route.keywords)
    has_response = any(_STARLETTE_RESPONSES.fullmatch(last_name(part)) for part in ast.walk(handler))
    is_route = last_name(route) in METHODS and bool(route.args)
    return is_route and not (is_given or has_response)


def other_status(status: int) -> int:
    """Return a wrong status of the same class, and one that may have a body."""
    return 200 if status in (203, 204) else status + 1


def fault_of_removing(node: ast.stmt, function: Function) -> Fault | None:
    """Return the fault that a function has without this statement, or None if it could only crash or not differ."""
    match node:
        case ast.Raise():
            return Fault.REFUSAL
        case ast.Delete() | ast.AugAssign(target=ast.Attribute() | ast.Subscript()):
            return Fault.WRITE
        case ast.Expr(value=value):
            name = last_name(value)
            if name in ("sort", "reverse"):
                return Fault.ORDER
            return Fault.WRITE if _WRITES.match(name) else Fault.REFUSAL if _CHECKS.match(name) else Fault.STATEMENT
        case ast.Break() | ast.Continue() | ast.AugAssign():
            return Fault.STATEMENT
        case ast.Return(value=None | ast.Constant(value=None)) if node is not function.body[-1]:
            return Fault.STATEMENT
        case ast.Assign(targets=[ast.Name(id=name)]) if _has_value(name, node, function):
            return Fault.STATEMENT
        case ast.Assign(targets=[ast.Attribute() | ast.Subscript() as target]) if function.name != "__init__":
            is_local = isinstance(target, ast.Subscript) and _is_local(dotted(target), function)
            return Fault.STATEMENT if is_local else Fault.WRITE
    return None


@lru_cache(maxsize=8)
def _nodes(function: Function) -> list[ast.AST]:
    return [part for part in ast.walk(function) if isinstance(part, ast.Name | ast.arg | ast.stmt)]


def _is_local(name: str, function: Function) -> bool:
    stored = (part.id for part in _nodes(function) if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store))
    return name in (argument.arg for argument in function.args.args) or name in stored


def _has_value(name: str, before: ast.stmt, function: Function) -> bool:
    return any(
        (isinstance(part, ast.arg) and part.arg == name)
        or (isinstance(part, ast.Global | ast.Nonlocal) and name in part.names)
        or (isinstance(part, ast.Assign) and part.lineno < before.lineno and dotted(part.targets[0]) == name)
        for part in _nodes(function)
    )


def changed_calls(
    call: ast.Call, source: Callable[[ast.expr | ast.keyword], str]
) -> Iterator[tuple[ast.expr, str, Fault]]:
    """Yield a part of a call that orders, sums, filters, cleans or draws an id, with the text that makes it wrong."""
    name = last_name(call.func)
    arguments: list[ast.expr | ast.keyword] = [*call.args, *call.keywords]
    owner = source(call.func.value) if isinstance(call.func, ast.Attribute) else ""
    start = source(call.func).removesuffix(name)
    if name in _OPPOSITE_ORDERS:
        yield call.func, start + _OPPOSITE_ORDERS[name], Fault.ORDER
    elif name in ("sorted", "sort") and all(keyword.arg not in ("reverse", None) for keyword in call.keywords):
        yield call, f"{start}{name}({', '.join([*map(source, arguments), 'reverse=True'])})", Fault.ORDER
    elif name == "sum" and (owner == "func" or not owner) and len(arguments) == 1:
        yield call.func, f"{start}max", Fault.ARITHMETIC
    elif name in ("min", "max") and owner == "func":
        yield call.func, f"{start}sum", Fault.ARITHMETIC
    elif name in _RANDOM_VALUES:
        yield call, _RANDOM_VALUES[name], Fault.UNIQUENESS
    elif name == "reversed" and not owner:
        yield call.func, "iter", Fault.ORDER
    elif name == "order_by" and call.args and isinstance(first := call.args[0], ast.Attribute):
        yield first, f"{source(first)}.desc()", Fault.ORDER
    elif name == "order_by" and call.args and isinstance(first := call.args[0], ast.Constant):
        column = str(first.value)
        yield first, repr(column[1:] if column.startswith("-") else f"-{column}"), Fault.ORDER
    elif name in _FILTERS and owner:
        for dropped in arguments:
            yield call, f"{start}{name}({', '.join(source(a) for a in arguments if a is not dropped)})", Fault.FILTER
    elif name in ("limit", "offset") and owner:
        yield call, f"({owner})", Fault.FILTER
    elif name in _CLEANINGS and owner:
        yield call, owner if "\n" not in owner and dotted(call.func)[:1] != "." else f"({owner})", Fault.CLEANING
    elif name in ("round", "abs") and not owner and call.args and not isinstance(call.args[0], ast.Starred):
        yield call, f"({source(call.args[0])})", Fault.CLEANING


def lists_both_orders(node: ast.AST) -> bool:
    """Return whether a collection offers a choice of order, as `["asc", "desc"]` does, and so decides none."""
    if not isinstance(node, ast.List | ast.Tuple | ast.Set):
        return False
    texts = {part.value for part in node.elts if isinstance(part, ast.Constant) and isinstance(part.value, str)}
    return any(fault is Fault.ORDER and other in texts for text in texts for other, fault, _ in changed_texts(text))


def passed_fields(call: ast.Call) -> list[ast.keyword]:
    """Return the keywords by which a call that builds a record, a row or a log entry is given its fields."""
    name = last_name(call.func)
    is_record = (name[:1].isupper() and not name.endswith("Response")) or name in _RECORDS or is_logging(call)
    return [k for k in call.keywords if is_record and k.arg and not isinstance(k.value, ast.Constant)]


def changed_texts(text: str) -> Iterator[tuple[str, Fault, Decimal | str]]:
    """Yield a string with its order or one of its limits changed, and the value that the change is about."""
    for found in re.finditer(r"^(asc|desc)$|(?<=\s)(ASC|DESC)\b", text):
        yield text[: found.start()] + _OPPOSITE_ORDERS[found[0]] + text[found.end() :], Fault.ORDER, found[0]
    if re.fullmatch(r"-[a-z_]+", text) and len(text) > 2:  # Django's descending order
        yield text[1:], Fault.ORDER, text[1:]
    for found in re.finditer(r"(?:(?<=[<>=])|(?<=[<>=] )|(?<=BETWEEN )|(?<=AND )|(?<=LIMIT )|^(?=\d+/))\d+\b", text):
        for other in (int(found[0]) + 1, int(found[0]) - 1) if int(found[0]) else ():  # in SQL, or a rate such as 5/m
            yield f"{text[: found.start()]}{other}{text[found.end() :]}", Fault.NUMBER, Decimal(found[0])
    for counts in re.finditer(r"(?<=[\])\w.])\{\d+(,\d*)?\}", text):  # a regular expression's {3,20}
        for found in re.finditer(r"\d+", counts[0]):
            start, end, number = counts.start() + found.start(), counts.start() + found.end(), int(found[0])
            for other in (number + 1, number - 1) if number else ():
                yield f"{text[:start]}{other}{text[end:]}", Fault.NUMBER, Decimal(number)


def is_prose(text: str) -> bool:
    """Return whether a string reads like words for a person."""
    return bool(re.search(r"[^\W\d_]{2}[:,.!]? [^\W\d_]", text))


def is_typing(node: ast.expr) -> bool:
    """Return whether an expression makes or tests a type."""
    return (isinstance(node, ast.Call) and last_name(node.func) in _TYPING_CALLS) or (
        isinstance(node, ast.Subscript) and last_name(node.value) in _TYPING_FORMS
    )


def is_guard(decorator: ast.expr) -> bool:
    """Return whether a decorator, such as `@login_required`, decides who may call."""
    return bool(_GUARDS.search(last_name(decorator)))


def is_registration(decorator: ast.expr) -> bool:
    """Return whether a decorator hands its function to a framework, under a route or a name."""
    return last_name(decorator) in _REGISTRATIONS


def is_incidental_decorator(decorator: ast.expr) -> bool:
    """Return whether a decorator's arguments only tune or document."""
    return last_name(decorator) in _INCIDENTAL_DECORATORS


def route_of(node: Function | ast.ClassDef) -> str:
    """Return the methods, paths and names under which a definition is registered."""
    calls = [call for call in node.decorator_list if isinstance(call, ast.Call) and is_registration(call)]
    methods = (keyword.value for call in calls for keyword in call.keywords if keyword.arg == "methods")
    texts = (value for part in (*(a for call in calls for a in call.args), *methods) for value in constants(part))
    return " ".join([*(last_name(call) for call in calls), *map(str, texts)])


def is_plumbing(node: Function | ast.ClassDef, *, inside_plumbing: bool) -> bool:
    """Return whether a definition starts or configures the application, or runs around every request.

    A factory is plumbing, and the routes and helpers that it defines are not.
    """
    if _START_UP.match(node.name) or any(_HOOKS.fullmatch(last_name(part)) for part in node.decorator_list):
        return True
    is_member = isinstance(node, Function) and [argument.arg for argument in node.args.args[:1]] in (["self"], ["cls"])
    return inside_plumbing and is_member


def is_wiring(node: ast.stmt) -> bool:
    """Return whether a statement outside functions makes an application or connects its parts."""
    value = getattr(node, "value", None)
    return isinstance(value, ast.Call) and bool(_WIRING.fullmatch(last_name(value)))


def is_plumbing_module(path: PurePath, *, in_function: bool) -> bool:
    """Return whether code is settings or wiring, by the name of its file or folder.

    A function in a file of wiring is not, since `urls.py` and `admin.py` often hold views.
    """
    name = path.stem.rpartition("_")[2]
    is_wiring_file = name in _WIRING_MODULES and not in_function
    return is_wiring_file or name in _PLUMBING_MODULES or path.parent.name in ("settings", "middleware")


def is_field(node: ast.stmt) -> bool:
    """Return whether a statement of a class declares a field, whose value is only a default."""
    if not isinstance(node, ast.AnnAssign):
        return False
    return last_name(node.annotation) not in ("ClassVar", "Final") and not last_name(node.target).isupper()


def is_declared_field(node: ast.stmt, owner: ast.ClassDef) -> bool:
    """Return whether a statement is a field of a schema or a serializer, which an answer could lack."""
    is_schema = any(re.search("Schema|Serializer|BaseModel|Base$|Response", last_name(b)) for b in owner.bases)
    is_call = isinstance(node, ast.Assign) and isinstance(node.value, ast.Call) and last_name(node.targets[0]).islower()
    return is_schema and (is_field(node) or is_call)


def is_wording(node: ast.stmt, owner: ast.ClassDef) -> bool:
    """Return whether a statement of a class only labels an enum's member, or builds the message of an exception."""
    bases = [last_name(base) for base in owner.bases]
    if any(base.endswith(("Enum", "Flag")) for base in bases):
        return isinstance(node, ast.Assign) and is_text(node.value)
    return any(base.endswith(("Error", "Exception", "Warning")) for base in bases) and any(
        (isinstance(part, ast.Call) and last_name(part) == "__init__")
        or (isinstance(part, ast.FunctionDef) and part.name in ("__str__", "__repr__"))
        for part in ast.walk(node)
    )


def message_names(tree: ast.Module) -> set[str]:
    """Return names that hold text and are read only to raise or to log."""

    def reads(node: ast.AST) -> Iterator[str]:
        return (part.id for part in ast.walk(node) if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Load))

    everywhere: Counter[str] = Counter()
    in_messages: Counter[str] = Counter()
    texts: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            everywhere[node.id] += isinstance(node.ctx, ast.Load)
        elif isinstance(node, ast.Raise) or (isinstance(node, ast.Expr) and is_logging(node)):
            in_messages.update(reads(node))
        elif isinstance(node, ast.Assign) and any(map(is_text, ast.walk(node.value))):
            texts.add(dotted(node.targets[0]))
    return {name for name, count in in_messages.items() if name in texts and count == everywhere[name]}


def named_constants(tree: ast.Module) -> dict[str, list[Decimal | str]]:
    """Return the constants behind each name of a module and of its classes.

    A call, such as a column's, is no constant.
    """
    named: dict[str, list[Decimal | str]] = {}
    for node in (*tree.body, *(s for cls in tree.body if isinstance(cls, ast.ClassDef) for s in cls.body)):
        match node:
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=value)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
            ) if name.isupper() or not isinstance(value, ast.Call):
                named[name] = list(constants(value))
    return named
