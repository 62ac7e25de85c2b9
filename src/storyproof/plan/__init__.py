"""Groups written test cases by the machinery that would automate them, and cuts the groups into tasks."""
