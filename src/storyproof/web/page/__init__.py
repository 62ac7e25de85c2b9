"""The review page. Its routes are the page's own and may change, so OpenAPI leaves them out."""
