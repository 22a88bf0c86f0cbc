#include <string.h>

#include "client/commands/commands.h"
#include "client/commands/shared/request_options.h"
#include "common/api/catalog/template.h"
#include "common/api/catalog/upkeep_json.h"

static void show_list(const struct client *c, const struct query *q, const struct reply *r)
{
    (void)q;
    if (c->json) {
        json_print(json_catalog(r));
        return;
    }
    if (!r->templates.n) {
        puts("No templates. An admin adds one with 'ogive catalog add NAME FILE'.");
        return;
    }
    struct table t = table_start("NAME KIND AUTHOR CHANGED DESCRIPTION");
    VEC_EACH (row, &r->templates) {
        TABLE_ADD_TEXTS(&t, row->name, template_kind_name(row->kind), row->author);
        table_add(&t, "%.10s", format_stamp(row->changed_wall_ms).text);
        table_add(&t, "%s", row->description);
    }
    table_print(&t);
}

static int catalog_command_list(int argc, char **argv)
{
    static const struct usage usage = {"ogive catalog list", "Lists the templates of requests and services.",
                                       NULL};
    SCOPED(client_close) struct client c = {0};
    client_take(&c, &usage, (const struct option[]){{0}}, argc, argv);
    return client_run(&c, (struct query){.op = OP_CATALOG}, show_list);
}

/* Line by line, so that it can be edited and added again, but cannot move the cursor. */
static void print_text(struct bytes text)
{
    char *copy = alloc_printf("%.*s", (int)text.size, (const char *)text.data), *rest = copy;
    for (char *line; (line = strsep(&rest, "\n")) && (rest || line[0]);) {
        line[strcspn(line, "\r")] = '\0';
        for (char *word; (word = strsep(&line, "\t"));) {
            text_make_plain(word);
            printf("%s%c", word, line ? '\t' : '\n');
        }
    }
    free(copy);
}

static void show_one(const struct client *c, const struct query *q, const struct reply *r)
{
    (void)q;
    VEC_EACH (row, &r->templates) {
        if (c->json)
            json_print(json_template(row));
        else
            print_text(row->text);
    }
}

static int catalog_command_show(int argc, char **argv)
{
    static const struct usage usage = {"ogive catalog show", "Prints a template's file.", NULL};
    SCOPED(client_close) struct client c = {0};
    struct template_row row = {0};
    const struct option options[] = {{"NAME", NULL, parse_name, row.name, "The template", .required = true},
                                     {0}};
    client_take(&c, &usage, options, argc, argv);
    return client_run(&c, (struct query){.op = OP_CATALOG, .catalog.template = &row}, show_one);
}

/* Each scheduler has its own catalog, and users may come through any of them. */
static int change_all(struct client *c, struct query q, const char *done)
{
    int status = client_open(c);
    if (status != STATUS_DONE)
        return status;
    size_t servers = session_servers(c->session), changed = 0, missed = 0;
    struct error why;
    for (size_t i = 0; i < servers; i++) {
        SCOPED(reply_free) struct reply r = {0};
        struct error err;
        session_pin(c->session, i);
        bool heard = client_try(c, q, &r, &err) == 0;
        if (heard && r.last.outcome == OUTCOME_DONE)
            changed++;
        else if (heard && r.last.outcome == OUTCOME_INVALID && !missed)
            error_format(&why, "%s", r.last.text);
        else if (!heard || r.last.outcome != OUTCOME_INVALID)
            missed += error_set(&why, "%s", heard ? r.last.text : err.text) < 0;
    }
    if (missed && changed)
        return client_fail(c, STATUS_FAILED,
                           "%s; only %zu of %zu schedulers have the change, so run this again", why.text,
                           changed, servers);
    if (!changed)
        return client_fail(c, missed ? STATUS_FAILED : STATUS_USAGE, "%s", why.text);
    if (c->json)
        json_print(json_catalog_changed(q.catalog.template->name));
    else
        printf("Template %s is %s.\n", q.catalog.template->name, done);
    return STATUS_DONE;
}

static int catalog_command_add(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive catalog add",
        "Stores a request file or a service file under a name, or replaces it. For admins.",
        "  ogive catalog add training train.yaml --description 'One GPU for a night'\n"
        "  ogive submit --template training\n"};
    SCOPED(client_close) struct client c = {0};
    struct template_row row = {0};
    const char *path = NULL;
    bool service = false;
    const struct option options[] = {
        {"NAME", NULL, parse_name, row.name, "What users will give as --template", .required = true},
        {"FILE", NULL, parse_text, &path, "As for --file", .required = true},
        {"--service", .out = &service, .help = "It is a file for 'ogive service apply'"},
        {"--description", "TEXT", parse_note, row.description, .help = "A line for the list"},
        {0},
    };
    client_take(&c, &usage, options, argc, argv);
    SCOPED(buf_free) struct buf text = {0};
    struct error err;
    int result = config_read_text(path, &text, &err);
    row.kind = service ? TEMPLATE_SERVICE : TEMPLATE_REQUEST;
    row.text = bytes_of(&text);
    return result < 0 || template_check(&row, path, &err) < 0
               ? client_fail(&c, STATUS_USAGE, "%s", err.text)
               : change_all(&c, (struct query){.op = OP_TEMPLATE_ADD, .catalog.template = &row},
                            "in the catalog");
}

static int catalog_command_remove(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive catalog remove", "Removes a template. What was made from it goes on. For admins.", NULL};
    SCOPED(client_close) struct client c = {0};
    struct template_row row = {0};
    const struct option options[] = {{"NAME", NULL, parse_name, row.name, "The template", .required = true},
                                     {0}};
    client_take(&c, &usage, options, argc, argv);
    return change_all(&c, (struct query){.op = OP_TEMPLATE_REMOVE, .catalog.template = &row}, "removed");
}

int command_catalog(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive catalog", "Named requests and services, for --template. Alone, it lists them.", NULL};
    static const struct command commands[] = {
        {"list", catalog_command_list, "List the templates"},
        {"show", catalog_command_show, "Print one"},
        {"add", catalog_command_add, "Store a file as one"},
        {"remove", catalog_command_remove, "Remove one"},
        {0},
    };
    bool alone =
        argc == 1 || (argv[1][0] == '-' && !text_equal(argv[1], "--help") && !text_equal(argv[1], "-h"));
    return alone ? catalog_command_list(argc, argv) : args_dispatch(&usage, commands, argc, argv);
}
