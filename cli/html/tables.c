/* tables.c - the sections that are tables: hours lost, nodes, and hours held. */
#include "cli/html/markup.h"
#include "cli/html/sections.h"
#include "cli/html/wording.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "daemon/report/words.h"

enum {
    TOP_BY_CPU = 8,
    TOP_BY_GPU = 3, /* these are shown too, however few CPU-hours they lost */
    TOP_NODES = 8,
};

/* What a table of hours needs to know of the whole report. */
struct table {
    const json_t *document;
    const json_t *previous; /* NULL if there is nothing to compare with */
    bool has_gpus;
};

/* A line of such a table. */
struct line {
    struct ratio cpu;
    struct ratio gpu;
    struct ratio cpu_before;
};

static const json_t *rows_of(const json_t *period, const char *key)
{
    return json_object_get(json_object_get(period, "by"), key);
}

static const json_t *row_named(const json_t *period, const char *key, const char *name)
{
    const json_t *rows = rows_of(period, key);
    const json_t *row;
    size_t index;

    json_array_foreach (rows, index, row)
        if (text_equal(text_member(row, key), name))
            return row;
    return NULL;
}

static struct table table_of(const json_t *document)
{
    const json_t *previous = json_object_get(document, "previous");
    double gpu_hours =
        hours_member(document, "used", "gpu") + hours_member(document, "idle", "gpu");

    return (struct table){document, json_is_object(previous) ? previous : NULL, gpu_hours > 0};
}

/* A dark bar for the part, on a pale one for the whole. `longest` fills the cell. */
static void add_bar(struct buffer *out, struct ratio ratio, double longest)
{
    if (longest <= 0)
        return;
    buffer_printf(out,
                  "<svg class=\"bar\" width=\"100%%\" height=\"9\" aria-hidden=\"true\">"
                  "<rect class=\"whole\" width=\"%.2f%%\" height=\"9\"/>"
                  "<rect class=\"loss\" width=\"%.2f%%\" height=\"9\"/></svg>",
                  100 * ratio.whole / longest, 100 * ratio.part / longest);
}

static void add_change_cell(struct buffer *out, struct ratio now, struct ratio before)
{
    buffer_add(out, "<td>");
    if (!html_add_change(out, now, before))
        buffer_add(out, "–");
    buffer_add(out, "</td>");
}

static void add_hours_cell(struct buffer *out, struct ratio hours)
{
    buffer_printf(out, "<td>%s", hours_words(hours.part).text);
    if (hours.whole > 0)
        buffer_printf(out, " <small>%s of %s</small>", percent_words(hours.part, hours.whole).text,
                      hours_words(hours.whole).text);
    buffer_add(out, "</td>");
}

static void start_table(struct buffer *out, const struct table *table, const char *heading)
{
    buffer_printf(out, "<table><thead><tr><th>%s</th><th>CPU-hours</th>", heading);
    if (table->has_gpus)
        buffer_add(out, "<th>GPU-hours</th>");
    if (table->previous)
        buffer_add(out, "<th>Change in CPU share</th>");
    buffer_add(out, "</tr></thead><tbody>\n");
}

/* Closes the line's heading, and adds its other cells. */
static void end_line(struct buffer *out, const struct table *table, struct line line)
{
    buffer_add(out, "</th>");
    add_hours_cell(out, line.cpu);
    if (table->has_gpus)
        add_hours_cell(out, line.gpu);
    if (table->previous)
        add_change_cell(out, line.cpu, line.cpu_before);
    buffer_add(out, "</tr>\n");
}

/* A job that fails at launch loses no time at all. */
static bool has_losses(const json_t *row)
{
    return number_member(row, "failed") > number_member(row, "planned");
}

/* Moves the row that lost the most to `taken`, if it lost more than `floor`. */
static void take_costliest(json_t *rest, json_t *taken, const char *unit, double floor)
{
    size_t costliest = 0;
    double most = floor;
    const json_t *row;
    size_t index;

    json_array_foreach (rest, index, row) {
        if (has_losses(row) && hours_member(row, "failed", unit) > most) {
            most = hours_member(row, "failed", unit);
            costliest = index;
        }
    }
    if (most <= floor)
        return;
    json_array_append(taken, json_array_get(rest, costliest));
    json_array_remove(rest, costliest);
}

/* The rows that get a line of their own. The others stay in `rest`. Returns a new reference. */
static json_t *take_top_rows(json_t *rest)
{
    json_t *by_gpu = json_copy(rest);
    json_t *chosen = json_array();
    json_t *top = json_array();
    json_t *row;
    size_t index;

    for (int i = 0; i < TOP_BY_CPU; i++)
        take_costliest(rest, top, "cpu", -1);
    for (int i = 0; i < TOP_BY_GPU; i++)
        take_costliest(by_gpu, chosen, "gpu", 0);
    json_array_foreach (chosen, index, row) {
        for (size_t i = 0; i < json_array_size(rest); i++) {
            if (json_array_get(rest, i) == row) {
                json_array_append(top, row);
                json_array_remove(rest, i);
            }
        }
    }
    json_decref(by_gpu);
    json_decref(chosen);
    return top;
}

/* A cause's hours are set against all that were used, and any other row's against its own. */
static struct line line_of(const struct table *table, const char *key, const json_t *row)
{
    const json_t *before = row_named(table->previous, key, text_member(row, key));
    const json_t *among = row;
    const json_t *among_before = before;

    if (strcmp(key, "cause") == 0) {
        among = table->document;
        among_before = table->previous;
    }
    return (struct line){hours_ratio(row, among, "failed", "cpu"),
                         hours_ratio(row, among, "failed", "gpu"),
                         hours_ratio(before, among_before, "failed", "cpu")};
}

static void add_others(struct buffer *out, const struct table *table, const char *key,
                       const json_t *rest)
{
    struct line sum = {0};
    int64_t count = 0;
    const json_t *row;
    size_t index;
    bool is_by_cause = strcmp(key, "cause") == 0;

    json_array_foreach (rest, index, row) {
        count += has_losses(row) || (!is_by_cause && number_member(row, "jobs") > 0);
        sum.cpu.part += hours_member(row, "failed", "cpu");
        sum.gpu.part += hours_member(row, "failed", "gpu");
        sum.cpu.whole += hours_member(row, "used", "cpu");
        sum.gpu.whole += hours_member(row, "used", "gpu");
    }
    if (count == 0)
        return;
    if (is_by_cause) {
        sum.cpu.whole = hours_member(table->document, "used", "cpu");
        sum.gpu.whole = hours_member(table->document, "used", "gpu");
    }
    buffer_printf(out, "<tr><th><i>%s other %s%s</i>", count_words(count).text, key,
                  text_plural(count));
    end_line(out, table, sum);
}

static void add_losses_by(struct buffer *out, const struct table *table, const char *key,
                          const char *heading, const char *explanation)
{
    const char *whole = strcmp(key, "cause") == 0 ? "failed" : "used";
    json_t *rest = json_copy((json_t *)rows_of(table->document, key));
    json_t *top = take_top_rows(rest);
    double longest = 0;
    const json_t *row;
    size_t index;

    json_array_foreach (top, index, row)
        longest = MAX(longest, hours_member(row, whole, "cpu"));
    if (json_array_size(top) > 0) {
        buffer_printf(out, "<section><h2>Hours lost by %s</h2>\n<p>%s</p>\n", key, explanation);
        start_table(out, table, heading);
        json_array_foreach (top, index, row) {
            struct line line = line_of(table, key, row);

            buffer_add(out, "<tr><th>");
            html_add_name(out, text_member(row, key));
            add_bar(out, (struct ratio){line.cpu.part, hours_member(row, whole, "cpu")}, longest);
            end_line(out, table, line);
        }
        add_others(out, table, key, rest);
        buffer_add(out, "</tbody></table></section>\n");
    }
    json_decref(top);
    json_decref(rest);
}

void html_add_losses(struct buffer *out, const json_t *document)
{
    const char *of_own = "The dark bar is the CPU-hours lost, and the whole bar those used.";
    struct table table = table_of(document);

    add_losses_by(out, &table, "cause", "Cause",
                  "The bar is the CPU-hours lost. Each share is of the hours that all jobs used.");
    add_losses_by(out, &table, "account", "Account", of_own);
    add_losses_by(out, &table, "partition", "Partition", of_own);
    if (json_array_size(rows_of(document, "cluster")) > 1)
        add_losses_by(out, &table, "cluster", "Cluster", of_own);
}

static void add_node_table(struct buffer *out, const json_t *document)
{
    const json_t *nodes = json_object_get(document, "nodes");
    const json_t *previous = json_object_get(document, "previous");
    bool compares = json_array_size(rows_of(previous, "node")) > 0;

    buffer_printf(out,
                  "<table><thead><tr><th>Node</th><th>Jobs failed</th><th>Failure rate</th>%s</tr>"
                  "</thead><tbody>\n",
                  compares ? "<th>Change in rate</th>" : "");
    for (size_t i = 0; i < MIN(json_array_size(nodes), TOP_NODES); i++) {
        const char *name = text_member(json_array_get(nodes, i), "name");
        struct ratio jobs = failure_ratio(row_named(document, "node", name));

        buffer_add(out, "<tr><th>");
        html_add_name(out, name);
        add_bar(out, jobs, jobs.whole);
        buffer_printf(out, "</th><td>%s <small>of %s</small></td><td>%s</td>",
                      count_words((int64_t)jobs.part).text, count_words((int64_t)jobs.whole).text,
                      percent_words(jobs.part, jobs.whole).text);
        if (compares)
            add_change_cell(out, jobs, failure_ratio(row_named(previous, "node", name)));
        buffer_add(out, "</tr>\n");
    }
    buffer_add(out, "</tbody></table>");
}

void html_add_nodes(struct buffer *out, const json_t *document)
{
    if (number_member(document, "failed") == 0)
        return;
    buffer_add(out, "<section><h2>Nodes with the most failures</h2>\n");
    if (report_lacks_nodes(document))
        buffer_add(out, "<p>Nodes are on record only for recent jobs. There is no data on the "
                        "nodes of the older ones.</p>\n");
    if (json_array_size(json_object_get(document, "nodes")) > 0) {
        buffer_add(out, "<p>The dark bar is the share of a node's jobs that failed. A busy node "
                        "can be listed without being at fault.</p>\n");
        add_node_table(out, document);
    } else {
        buffer_add(out, "<p>No failure on record names a node.</p>");
    }
    buffer_add(out, "</section>\n");
}

void html_add_held_hours(struct buffer *out, const json_t *document)
{
    static const struct {
        const char *held;
        const char *heading;
    } kinds[] = {
        {"hung", "Hung <small>still running after a fatal error</small>"},
        {"idle", "Idle <small>holding CPUs or GPUs without using them</small>"},
        {"requeued", "Requeued <small>runs that were started again</small>"},
    };
    struct table table = table_of(document);

    buffer_add(out, "<section><h2>Hours held by hung and idle jobs</h2>\n<p>A job that then "
                    "failed counts among the hours lost too, so do not add the two.</p>\n");
    start_table(out, &table, "Jobs");
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
        const char *held = kinds[i].held;

        buffer_printf(out, "<tr><th>%s", kinds[i].heading);
        if (has_hours(document, held))
            end_line(out, &table,
                     (struct line){hours_ratio(document, document, held, "cpu"),
                                   hours_ratio(document, document, held, "gpu"),
                                   hours_ratio(table.previous, table.previous, held, "cpu")});
        else
            buffer_printf(out, "</th><td colspan=\"%d\">no data</td></tr>\n",
                          1 + table.has_gpus + (table.previous != NULL));
    }
    buffer_add(out, "</tbody></table></section>\n");
}
