"""Small applications of each kind, with the helpers that prove them."""

import contextlib
import json
import subprocess
import sys
import textwrap

from storyproof import Workspace
from storyproof.project.inputs import RunOptions
from storyproof.project.project import Project
from storyproof.prove.inputs import load_inputs
from tests.models.scripted import scripted_gateway

FLASK_API = {
    "shop.py": '''
        import sqlite3
        from pathlib import Path

        from flask import Flask, request

        FILE = Path(__file__).with_name("shop.db")
        SECRET_MARGIN = 7319
        visits = []


        def connect():
            connection = sqlite3.connect(FILE, isolation_level=None)
            connection.row_factory = sqlite3.Row
            return connection


        def init_db():
            connect().execute(
                "create table if not exists item (id integer primary key, name text unique, price real,"
                " size text check (size in ('small', 'large')))"
            )


        def store(fields):
            return connect().execute(
                "insert into item (name, price, size) values (?, ?, ?) returning *",
                (fields["name"], fields["price"], fields["size"]),
            ).fetchall()[0]


        def create_app():
            app = Flask(__name__)

            @app.post("/items")
            def add_item():
                """Add an item."""
                data = request.get_json()
                for name in ("name", "price", "size"):
                    if name not in data:
                        return {"error": f"{name} is required"}, 400
                if data["price"] <= 0:
                    return {"error": "price must be positive"}, 400
                try:
                    return {"item": dict(store(data))}, 201
                except sqlite3.IntegrityError:
                    return {"error": "conflict"}, 409

            @app.get("/items")
            def list_items():
                visits.append(1)
                rows = connect().execute("select * from item order by price").fetchall()
                size = request.args.get("size")
                return {"items": [dict(row) for row in rows if size in (None, row["size"])], "visits": len(visits)}

            @app.route("/items/<int:item_id>", methods=["GET", "DELETE"])
            def one_item(item_id):
                row = connect().execute("select * from item where id = ?", (item_id,)).fetchone()
                if row is None:
                    return {"error": "gone"}, 404
                if request.method == "DELETE":
                    connect().execute("delete from item where id = ?", (item_id,))
                return dict(row)

            return app
    '''
}

FLASK_FORMS = {
    "site_app.py": """
        from flask import Flask, abort, redirect, render_template_string, request, session
        from flask_sqlalchemy import SQLAlchemy
        from flask_wtf import CSRFProtect, FlaskForm
        from wtforms import StringField
        from wtforms.validators import DataRequired

        app = Flask(__name__)
        app.config.update(SECRET_KEY="for tests", SQLALCHEMY_DATABASE_URI="sqlite:///site.db")
        db = SQLAlchemy(app)
        CSRFProtect(app)
        FORM = '<form method="post"><input type="hidden" name="csrf_token" value="{{ csrf_token() }}"></form>'


        class User(db.Model):
            id = db.Column(db.Integer, primary_key=True)
            username = db.Column(db.String, unique=True)
            password = db.Column(db.String)


        class Note(db.Model):
            id = db.Column(db.Integer, primary_key=True)
            owner = db.Column(db.Integer)
            title = db.Column(db.String)


        class NoteForm(FlaskForm):
            title = StringField("Title", validators=[DataRequired()])


        @app.route("/register", methods=["GET", "POST"])
        def register():
            if request.method == "POST":
                db.session.add(User(username=request.form["username"], password=request.form["password"]))
                db.session.commit()
                return redirect("/login")
            return render_template_string(FORM)


        @app.route("/login", methods=["GET", "POST"])
        def login():
            if request.method == "POST":
                user = User.query.filter_by(username=request.form["username"]).first()
                if user and user.password == request.form["password"]:
                    session.clear()
                    session["user"] = user.id
                    return redirect("/notes")
            return render_template_string(FORM)


        @app.get("/notes")
        def notes():
            if "user" not in session:
                return redirect("/login")
            own = Note.query.filter_by(owner=session["user"])
            return render_template_string("{% for note in notes %}<p>{{ note.title }}</p>{% endfor %}", notes=own)


        @app.route("/notes/new", methods=["GET", "POST"])
        def new_note():
            if "user" not in session:
                return redirect("/login")
            form = NoteForm()
            if form.validate_on_submit():
                db.session.add(Note(owner=session["user"], title=form.title.data))
                db.session.commit()
                return redirect("/notes")
            return render_template_string(FORM)


        @app.post("/notes/<int:note_id>/delete")
        def delete_note(note_id):
            if "user" not in session:
                return redirect("/login")
            db.session.delete(Note.query.filter_by(id=note_id, owner=session["user"]).first() or abort(404))
            db.session.commit()
            return redirect("/notes")
    """
}

FLASK_NOTICES = {
    "chores.py": """
        from flask import Flask, flash, redirect, render_template_string, request

        app = Flask(__name__)
        app.secret_key = "for tests"
        chores = {}
        PAGE = (
            "{{ get_flashed_messages() }}<form><input name=room required></form>"
            "{% for chore in chores.values() %}<p class='{{ chore.done }}'>{{ chore.title }}</p>{% endfor %}"
        )


        @app.get("/board")
        def board():
            return render_template_string(PAGE, chores=chores)


        @app.post("/add")
        def add():
            title, room = request.form.get("title"), request.form.get("room")
            if not title or not room:
                flash("A title and a room are required")
            elif len(title) <= 40:
                chores[len(chores) + 1] = {"title": title, "done": False}
            return redirect("/board")


        @app.get("/toggle/<int:chore_id>")
        def toggle(chore_id):
            chores[chore_id]["done"] = not chores[chore_id]["done"]
            return redirect("/board")
    """
}

ORDERS = {
    "orders.py": """
        from fastapi import FastAPI, HTTPException
        from pydantic import BaseModel, Field

        app = FastAPI()
        products = []


        class Product(BaseModel):
            name: str = Field(max_length=30)


        class Line(BaseModel):
            product_id: int
            quantity: int = Field(gt=0)


        class Order(BaseModel):
            lines: list[Line]


        @app.post("/products")
        def add_product(product: Product):
            products.append(product)
            return {"id": 100 + len(products), "name": product.name}


        @app.post("/orders")
        def add_order(order: Order):
            if not order.lines or any(not 100 < line.product_id <= 100 + len(products) for line in order.lines):
                raise HTTPException(404)
            return {"id": 1}
    """
}

DJANGO = {
    "manage.py": 'import os\n\nos.environ.setdefault("DJANGO_SETTINGS_MODULE", "board.settings")\n',
    "board/__init__.py": "",
    "board/settings.py": """
        SECRET_KEY = "for tests"
        ROOT_URLCONF = "board.urls"
        INSTALLED_APPS = ["django.contrib.contenttypes", "django.contrib.auth", "django.contrib.sessions"]
        MIDDLEWARE = [
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.middleware.csrf.CsrfViewMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
        ]
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "development.sqlite3"}}
        PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
        LOGIN_URL = "/login/"
    """,
    "board/urls.py": """
        from django import forms
        from django.contrib.auth.decorators import login_required
        from django.contrib.auth.models import Group
        from django.contrib.auth.views import LoginView
        from django.http import JsonResponse
        from django.urls import path


        class TeamForm(forms.Form):
            name = forms.CharField(max_length=20)


        @login_required
        def teams(request):
            if request.method == "POST":
                form = TeamForm(request.POST)
                if not form.is_valid():
                    return JsonResponse(form.errors, status=400)
                team = Group.objects.create(**form.cleaned_data)
                return JsonResponse({"id": team.pk, "name": team.name}, status=201)
            return JsonResponse({"teams": list(Group.objects.values("id", "name"))})


        urlpatterns = [path("login/", LoginView.as_view()), path("teams/", teams)]
    """,
}

STOCK = {
    "stock.py": """
        from fastapi import FastAPI, HTTPException
        from pydantic import BaseModel, Field

        app = FastAPI()
        shelves = {}


        class Shelf(BaseModel):
            shelf_id: str = Field(min_length=1)
            total: int


        class Booking(BaseModel):
            count: int


        @app.post("/shelves")
        def add(shelf: Shelf):
            shelves[shelf.shelf_id] = {"shelf_id": shelf.shelf_id, "free": shelf.total, "booked": 0}
            return shelves[shelf.shelf_id]


        @app.get("/shelves/{shelf_id}")
        def show(shelf_id: str):
            return shelves[shelf_id]


        @app.post("/shelves/{shelf_id}/book")
        def book(shelf_id: str, booking: Booking):
            shelf = shelves[shelf_id]
            if booking.count > shelf["free"]:
                raise HTTPException(409)
            shelf.update(free=shelf["free"] - booking.count, booked=shelf["booked"] + booking.count)
            return shelf
    """
}

OPTIONS = {
    "memo.py": """
        import argparse
        import json
        import sys
        import uuid
        from pathlib import Path

        FILE = Path.home() / "memos.json"


        def main():
            parser = argparse.ArgumentParser(prog="memo")
            commands = parser.add_subparsers(dest="command", required=True)
            commands.add_parser("add").add_argument("--title", required=True)
            commands.add_parser("list")
            commands.add_parser("drop").add_argument("id")
            given = parser.parse_args()
            memos = json.loads(FILE.read_text()) if FILE.exists() else {}
            if given.command == "add":
                if len(sys.stdin.read()) > 10:
                    sys.exit("The text is too long")
                memos[key := str(uuid.uuid4())] = given.title
                print("Added", key)
            elif given.command == "drop":
                del memos[given.id]
            else:
                print(*memos.values())
            FILE.write_text(json.dumps(memos))


        if __name__ == "__main__":
            main()
    """
}

ARGUMENTS = {
    "memo.py": """
        import argparse
        import json
        from pathlib import Path

        FILE = Path.home() / "memos.json"


        def main():
            parser = argparse.ArgumentParser(prog="memo")
            commands = parser.add_subparsers(dest="command", required=True)
            commands.add_parser("put").add_argument("text")
            commands.add_parser("show")
            given = parser.parse_args()
            memos = json.loads(FILE.read_text()) if FILE.exists() else []
            if given.command == "put":
                FILE.write_text(json.dumps([*memos, given.text]))
            else:
                print("\\n".join(memos))


        if __name__ == "__main__":
            main()
    """
}

PROMPTS = {
    "jar.py": """
        def main():
            sweets = []
            print("put - Put a sweet in\\nshow - Show the jar\\nquit - Leave")
            while (command := input("> ")) != "quit":
                if command == "put":
                    sweets.append(input("Which? "))
                else:
                    print(sweets if command == "show" else "Error: unknown command")


        if __name__ == "__main__":
            main()
    """,
}


class App:
    """A project in `root` with one story. Mutation is off and each test runs once."""

    def __init__(self, root, monkeypatch, files, *criteria):
        self.root, self.tests, self.monkeypatch, self.asked = root, root / "tests", monkeypatch, []
        self.write("pytest.ini", "[pytest]\naddopts = --disable-plugin-autoload\n")
        self.write("pyproject.toml", "")
        for name, text in files.items():
            self.write(name, textwrap.dedent(text))
        self.tell(*criteria)
        monkeypatch.chdir(root)

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text, encoding="utf-8")

    def edit(self, name, old, new):
        text = (self.root / name).read_text(encoding="utf-8")
        assert old in text
        self.write(name, text.replace(old, new))

    def tell(self, *criteria, key="APP-1"):
        listed = "".join(f"{number}. {text}\n" for number, text in enumerate(criteria, 1))
        self.write(f"stories/{key}.md", f"# {key}: The application\n\n## Acceptance criteria\n\n{listed}")

    def answer_with(self, answer, *, small=False):
        def noted(request):
            self.asked.append(request)
            return answer(request)

        @contextlib.contextmanager
        def opened(settings, **options):
            with scripted_gateway(
                noted, parameters=10**9 if small else 10**12, budget=options.get("budget")
            ) as gateway:
                yield gateway

        self.monkeypatch.setattr("storyproof.models.gateway.open_gateway", opened)

    def script(self, *replies):
        """Stand in a capable model that gives these replies in turn."""
        waiting = list(replies)
        self.answer_with(lambda request: waiting.pop(0))

    def workspace(self, **settings):
        dotted = {name.replace("_", ".", 1): value for name, value in settings.items()}
        return Workspace(self.root, model="none", settings={"verify.repeats": 1, "verify.mutation": False, **dotted})

    def prove(self, **settings):
        return self.workspace(**settings).prove()

    def verify(self):
        return self.workspace().verify()

    def application(self):
        return load_inputs(Project.find(self.root), RunOptions()).subject.application

    def sent(self):
        return json.dumps([request.messages() for request in self.asked])

    def pytest(self):
        """Plain pytest, where storyproof cannot be imported."""
        start = "import sys, pytest; sys.modules['storyproof'] = None; sys.exit(pytest.main(sys.argv[1:]))"
        command = [sys.executable, "-BP", "-c", start, "-q", "--strict-markers", "-pno:cacheprovider", "tests"]
        return subprocess.run(command, cwd=self.root, capture_output=True, text=True, check=False).stdout


def verdicts(report):
    return [str(criterion.verdict) for criterion in report.criteria]


def python(text):
    return f"```python\n{textwrap.dedent(text)}\n```"
