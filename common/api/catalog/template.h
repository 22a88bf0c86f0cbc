/* template.h: request and service files that a scheduler keeps under a name. */
#pragma once

#include "common/api/lease/request_file.h"

/* Whether its text is a good file of its kind. Errors call it `shown_as`. */
int template_check(const struct template_row *t, const char *shown_as, struct error *err);
/* Its text, which the caller frees; or NULL if it is of another kind. */
char *template_text(const struct template_row *t, enum template_kind kind, struct error *err);
/* Gives the request file the text of the template that it named. */
int template_take(struct request_file *f, const struct template_row *t, struct error *err);
