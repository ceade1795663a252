"""A small issue tracker with an OpenAPI document. It keeps every request that it gets."""

import json
from contextlib import contextmanager

from tests.support.parts.http_server import Handler, http_server

DOCUMENT = """
openapi: 3.0.3
info: {title: Tracker, version: 2024-01-01}
servers: [{url: /api}]
paths:
  /issues:
    get:
      operationId: listIssues
      tags: [issues]
      parameters:
        - {name: "label[]", in: query, schema: {type: array, items: {type: string}}}
        - {name: fields, in: query, explode: false, schema: {type: array, items: {type: string}}}
        - {name: filter, in: query, style: deepObject, schema: {type: object}}
        - {name: country, in: query, schema: {type: string, enum: [NO, SE]}}
        - {name: X-Trace, in: header, schema: {type: string}}
        - {name: X-Key, in: header, required: true, schema: {type: string}}
      responses: {200: {description: The issues}}
    post:
      operationId: createIssue
      tags: [issues]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Issue"}}}
  /issues/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    get: {operationId: getIssue, tags: [issues]}
    delete: {operationId: deleteIssue, tags: [issues]}
  /comments:
    post:
      requestBody: {content: {application/x-www-form-urlencoded: {schema: {type: object}}}}
  /attachments:
    post:
      operationId: attach
      requestBody: {content: {multipart/form-data: {schema: {type: object}}}}
components:
  securitySchemes: {key: {type: apiKey, in: header, name: X-Key}}
  schemas:
    Issue:
      type: object
      required: [id, title]
      properties:
        id: {type: integer, readOnly: true}
        title: {type: string}
        due: {type: string, nullable: true}
        parent: {$ref: "#/components/schemas/Issue"}
"""


class _Handler(Handler):
    def _answer(self):
        body = self.body().decode()
        seen = {"method": self.command, "path": self.path, "headers": dict(self.headers), "body": body}
        self.server.requests.append(seen)
        status, headers = self.server.special.get(self.path, (200, {}))
        if status is None:  # hangs up without an answer
            return
        content = (DOCUMENT if self.path == "/openapi.yaml" else json.dumps(seen)).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(content), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_DELETE = _answer


@contextmanager
def tracker():
    """Each answer is the request itself, unless `special` has a status and headers for its path."""
    with http_server(_Handler) as server:
        server.special, server.document = {}, f"{server.url}/openapi.yaml"
        yield server
