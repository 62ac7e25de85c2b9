"""A scripted model that knows the true families, and whose answers a test can spoil."""

import json


def shown_cases(prompt):
    return [json.loads(line) for line in prompt.partition("\n\n")[0].split("\n")[1:]]


def section(prompt, name):
    return json.loads(prompt.partition(f"\n\n{name}:\n")[2].partition("\n")[0])


def family(name, cases, **changes):
    evidence = [{"alias": cases[0]["alias"], "field": "description", "quote": cases[0]["description"][:12]}]
    prose = {"description": f"About {name}", "common_work": "One rig", "rationale": "Same rig", "uncertainty": ""}
    members = [case["alias"] for case in cases]
    return {"name": name, "members": members, **prose, "variation_sets": [], "evidence": evidence} | changes


def proposal(*groups):
    return {"families": [{"name": "Same name", "common_work": "", "members": list(group)} for group in groups]}


class Oracle:
    """`spoil[pass](answer, cases by alias)` changes the answer in place, or returns another."""

    def __init__(self, truth, **spoil):
        self.truth, self.spoil, self.requests = truth, spoil, []

    def __call__(self, request):
        self.requests.append(request)
        answer = self.answer(request.prompt)
        if spoil := self.spoil.get(request.purpose):
            return spoil(answer, {case["alias"]: case for case in shown_cases(request.prompt)}) or answer
        return answer

    @property
    def passes(self):
        return [request.purpose for request in self.requests]

    def answer(self, prompt):
        groups = {}
        for case in shown_cases(prompt):
            groups.setdefault(self.truth[case["alias"]], []).append(case)
        families = [family(name, cases) for name, cases in sorted(groups.items())]
        if "\n\nlarge_families:\n" in prompt:
            decision = "uphold" if "\n\nreview:\n" in prompt else "keep"
            ruling = {"decision": decision, "rationale": "One rig", "families": []}
            large = [found for found in families if len(found["members"]) > 5]
            return {"decisions": [{"family": f["name"], "evidence": f["evidence"], **ruling} for f in large]}
        if "\n\nproposal_a:\n" in prompt:
            return {"families": families}
        return proposal(*(found["members"] for found in families))
