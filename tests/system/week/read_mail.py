"""read_mail.py FROM TO writes each login's mail to TO/LOGIN as plain text, oldest first."""
import email
import email.policy
import sys
from pathlib import Path

source, target = map(Path, sys.argv[1:])
for path in sorted(source.iterdir(), key=lambda path: path.stat().st_mtime_ns):
    mail = email.message_from_bytes(path.read_bytes(), policy=email.policy.default)
    text = mail.get_body(["plain"]).get_content()
    with open(target / mail["To"].addresses[0].username, "a", encoding="utf-8") as out:
        # A reader does not see the spaces that keep a name such as fit.py from being a link.
        print(f"Subject: {mail['Subject']}\n{text}".replace("\u200b", ""), file=out)
