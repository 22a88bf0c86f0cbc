#include "common/api/catalog/template.h"

#include <string.h>

#include "common/api/service/spec.h"
#include "common/base/alloc.h"

char *template_text(const struct template_row *t, enum template_kind kind, struct error *err)
{
    if (t->kind != kind) {
        error_format(err, "template %s is a %s, not a %s", t->name, template_kind_name(t->kind),
                     template_kind_name(kind));
        return NULL;
    }
    if (t->text.size && memchr(t->text.data, '\0', t->text.size)) {
        error_format(err, "template %s is not text", t->name);
        return NULL;
    }
    return alloc_printf("%.*s", (int)t->text.size, t->text.size ? (const char *)t->text.data : "");
}

int template_take(struct request_file *f, const struct template_row *t, struct error *err)
{
    if (f->path)
        return error_set(err, "give a file or a template, not both");
    f->text = template_text(t, TEMPLATE_REQUEST, err);
    f->path = f->template;
    return f->text ? 0 : -1;
}

/* It may leave the amounts to its user, as a template that only has labels does. */
static int check_request(const struct template_row *t, const char *shown_as, struct error *err)
{
    SCOPED(request_file_free)
    struct request_file f = {.path = shown_as, .text = template_text(t, TEMPLATE_REQUEST, err)};
    struct request r = {.demand.gpus = GPUS_UNSTATED};
    char site[NAME_SIZE] = "";
    int result = f.text ? request_file_apply(&f, &r, site, err) : -1;
    if (result == 0 && !f.config.given.n)
        result = error_set(err, "%s is empty", shown_as);
    return result;
}

static int check_service(const struct template_row *t, const char *shown_as, struct error *err)
{
    SCOPED(config_free) struct config file = {0};
    struct service_spec spec;
    SCOPED_FREE char *text = template_text(t, TEMPLATE_SERVICE, err);
    return text ? service_spec_parse(shown_as, text, &file, &spec, err) : -1;
}

int template_check(const struct template_row *t, const char *shown_as, struct error *err)
{
    if (t->text.size > TEMPLATE_BYTES_MAX)
        return error_set(err, "%s is over the limit of %s", shown_as, format_bytes(TEMPLATE_BYTES_MAX).text);
    return (t->kind == TEMPLATE_SERVICE ? check_service : check_request)(t, shown_as, err);
}
