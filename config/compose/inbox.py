"""Prints Alertmanager's notifications, in place of a pager and a chat room: inbox.py HOST:PORT."""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer


class Inbox(BaseHTTPRequestHandler):
    def do_POST(self):
        notification = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        for alert in notification["alerts"]:
            about = alert["annotations"]
            heading = f"{notification['receiver']} {alert['status']} {alert['labels']['alertname']}"
            print(heading, about.get("summary"), about.get("status_page"), sep=" | ", flush=True)
        self.send_response(204)
        self.end_headers()

    def log_message(self, *args):
        pass


host, port = sys.argv[1].split(":")
HTTPServer((host, int(port)), Inbox).serve_forever()
