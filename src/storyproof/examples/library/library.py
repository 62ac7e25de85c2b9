"""A lending library: a FastAPI service with a login, a SQLite database and one page."""

import secrets
from pathlib import Path
from typing import Annotated

from fastapi import Depends, FastAPI, HTTPException
from fastapi.responses import HTMLResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel
from storage import Database, scrambled

LONGEST_TITLE = 80
MOST_LOANS = 3
PAGE = Path(__file__).with_name("page.html")

app = FastAPI(title="Library")


class Credentials(BaseModel):
    username: str
    password: str


class NewBook(BaseModel):
    title: str
    copies: int


class Book(NewBook):
    id: int


class NewLoan(BaseModel):
    book_id: int


Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def signed_in(db: Database, bearer: Bearer) -> tuple[str, str]:
    """The caller's name and role."""
    query = "select username, role from users join sessions using (username) where token = ?"
    user: tuple[str, str] | None = db.execute(query, [bearer and bearer.credentials]).fetchone()
    if user is None:
        raise HTTPException(401, "Sign in first")
    return user


User = Annotated[tuple[str, str], Depends(signed_in)]


@app.get("/", include_in_schema=False)
def page() -> HTMLResponse:
    return HTMLResponse(PAGE.read_text())


@app.post("/login", summary="Sign in")
def login(given: Credentials, db: Database) -> dict[str, str]:
    query = "select 1 from users where username = ? and password = ?"
    if not db.execute(query, [given.username, scrambled(given.username, given.password)]).fetchone():
        raise HTTPException(401, "Wrong username or password")
    token = secrets.token_hex()
    db.execute("insert into sessions values (?, ?)", [token, given.username])
    return {"token": token}


@app.get("/books", summary="List the books")
def list_books(db: Database) -> list[Book]:
    return [Book(id=key, title=title, copies=copies) for key, title, copies in db.execute("select * from books")]


@app.post("/books", status_code=201, summary="Add a book, as a librarian")
def add_book(book: NewBook, user: User, db: Database) -> Book:
    if user[1] != "librarian":
        raise HTTPException(403, "Only librarians add books")
    if len(book.title) > LONGEST_TITLE:
        raise HTTPException(422, "The title is too long")
    if book.copies < 1:
        raise HTTPException(422, "A book needs a copy")
    if db.execute("select 1 from books where title = ?", [book.title]).fetchone():
        raise HTTPException(409, "Already in the catalogue")
    added = db.execute("insert into books values (null, ?, ?) returning id", [book.title, book.copies])
    return Book(id=added.fetchone()[0], title=book.title, copies=book.copies)


@app.post("/loans", status_code=201, summary="Borrow a book")
def borrow(loan: NewLoan, user: User, db: Database) -> NewLoan:
    username, _ = user
    if not db.execute("select 1 from books where id = ?", [loan.book_id]).fetchone():
        raise HTTPException(404, "No such book")
    # The story allows three loans, and this allows four: the bug that `storyproof prove` finds.
    if len(db.execute("select 1 from loans where username = ?", [username]).fetchall()) > MOST_LOANS:
        raise HTTPException(409, "Return a book first")
    db.execute("insert into loans values (?, ?)", [loan.book_id, username])
    return loan
