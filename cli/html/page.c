#include "cli/html/page.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

#include "cli/html/markup.h"
#include "cli/html/sections.h"
#include "common/base/json.h"
#include "common/base/units.h"
#include "daemon/report/words.h"

__asm__(".pushsection .rodata\n"
        "page_style: .incbin \"" STYLE_FILE "\"\n"
        ".byte 0\n"
        ".popsection\n");
extern const char page_style[] __attribute__((visibility("hidden")));

enum {
    MOST_CLUSTERS_NAMED = 4
};

/* The policy allows the one style sheet that has this hash, and nothing else. */
static struct label style_hash(void)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    struct label base64;

    SHA256((const unsigned char *)page_style, strlen(page_style), digest);
    EVP_EncodeBlock((unsigned char *)base64.text, digest, sizeof(digest));
    return base64;
}

static void add_head(struct buffer *out, const json_t *document)
{
    buffer_printf(out,
                  "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                  "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                  "style-src 'sha256-%s'; base-uri 'none'; form-action 'none'\">\n"
                  "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                  "<title>Job report, ",
                  style_hash().text);
    html_add_stretch(out, document);
    buffer_printf(out, "</title>\n<style>%s</style>\n</head>\n", page_style);
}

static void add_subject(struct buffer *out, const json_t *document)
{
    const json_t *clusters = json_object_get(json_object_get(document, "by"), "cluster");
    size_t count = json_array_size(clusters);
    const char *account = text_member(document, "account");

    buffer_add(out, "<p class=\"period\"><b>Job report</b> · ");
    html_add_stretch(out, document);
    if (count > MOST_CLUSTERS_NAMED)
        buffer_printf(out, " · %zu clusters", count);
    for (size_t i = 0; count <= MOST_CLUSTERS_NAMED && i < count; i++) {
        buffer_add(out, " · cluster ");
        html_add_name(out, text_member(json_array_get(clusters, i), "cluster"));
    }
    if (account) {
        buffer_add(out, " · account ");
        html_add_name(out, account);
    }
    buffer_add(out, "</p>\n");
}

char *html_page(const json_t *document)
{
    struct buffer out = {0};
    bool has_jobs = report_jobs_ended(document) > 0;
    /* A job that is idle counts before it ends. */
    double idle = hours_member(document, "idle", "cpu") + hours_member(document, "idle", "gpu");

    add_head(&out, document);
    buffer_add(&out, "<body>\n<header>\n");
    add_subject(&out, document);
    html_add_finding(&out, document);
    buffer_add(&out, "</header>\n<main>\n");
    if (has_jobs) {
        html_add_days(&out, document);
        html_add_losses(&out, document);
        html_add_nodes(&out, document);
    }
    if (has_jobs || idle > 0)
        html_add_held_hours(&out, document);
    html_add_scope(&out, document);
    buffer_add(&out, "</main>\n<footer>Made by jobherald " JOBHERALD_VERSION ".</footer>\n"
                     "</body>\n</html>\n");
    return buffer_take(&out);
}
