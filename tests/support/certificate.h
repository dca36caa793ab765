/* certificate.h - a fresh self-signed certificate, so that no key is kept in the repository. */
#pragma once

/* Both are PEM, owned by the sandbox. */
struct certificate {
    const char *certificate;
    const char *key;
};

/* `name` is the subjectAltName, such as "IP:127.0.0.1". */
struct certificate certificate_create(const char *name);
