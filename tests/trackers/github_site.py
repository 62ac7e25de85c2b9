"""A stand-in for GitHub's issues API, with the one repository acme/shop."""

from urllib.parse import urlencode

from tests.trackers.serving import Answer, StandIn, route

TOKEN = "github-secret-token"
MISSING = Answer(404, {"message": "Not Found"})


class GitHubSite(StandIn):
    def __init__(self):
        super().__init__()
        self.issues, self.comments = [], []

    def add(self, title, body, **fields):
        number = len(self.issues) + 1
        issue = {"number": number, "title": title, "body": body, "state": "open", "labels": [], **fields}
        self.issues.append(issue | {"html_url": f"{self.url}/acme/shop/issues/{number}"})
        return self.issues[-1]

    def admit(self, request):
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            raise Answer(401, {"message": "Bad credentials"})

    def _page(self, request, items):
        size, page = min(int(request.query.get("per_page", 30)), 100), int(request.query.get("page", 1))
        link = f"{self.url}{request.target.partition('?')[0]}?{urlencode(request.query | {'page': page + 1})}"
        headers = {"Link": f'<{self.url}/first>; rel="first", <{link}>; rel="next"'} if page * size < len(items) else {}
        return Answer(200, items[(page - 1) * size : page * size], headers)

    @route(r"GET /repos/acme/([\w.-]+)/issues")
    def list_issues(self, request, name):
        labels = set(filter(None, request.query.get("labels", "").split(",")))
        found = [i for i in self.issues if request.query["state"] in ("all", i["state"]) and labels <= set(i["labels"])]
        return self._page(request, found) if name == "shop" else MISSING

    @route(r"GET /repos/acme/shop/issues/(\d+)")
    def read(self, request, number):
        return self.issues[int(number) - 1] if int(number) <= len(self.issues) else MISSING

    @route("GET /repos/acme/shop/issues/1/comments")
    def list_comments(self, request):
        return self._page(request, self.comments)

    @route("POST /repos/acme/shop/issues/1/comments")
    def add_comment(self, request):
        self.comments.append({"id": len(self.comments), "html_url": f"{self.url}/comment", **request.body})
        return Answer(201, self.comments[-1])

    @route(r"PATCH /repos/acme/shop/issues/comments/(\d+)")
    def edit_comment(self, request, id_):
        self.comments[int(id_)].update(request.body)
        return self.comments[int(id_)]
