/* ops.h: one row for each operation. Each daemon has a table of its handlers for those that it serves. */
#pragma once

#include "common/model/query.h"

/* A row that names no rule is open to nobody. */
enum access_rule {
    ACCESS_NOBODY,
    ACCESS_ANYONE,         /* Viewers too. */
    ACCESS_OWNER,          /* Of what the ticket names. */
    ACCESS_OWNER_OR_ADMIN, /* An admin of the site that is asked. */
    ACCESS_ADMIN,
};

enum subject { SUBJECT_LEASE, SUBJECT_HOST, SUBJECT_JOB, SUBJECT_SERVICE, SUBJECT_CATALOG, SUBJECT_LINK };

enum { NEEDS_REQUEST = 1, NEEDS_TICKET = 2, NEEDS_HOST = 4 };

struct op_row {
    const char *name; /* In metrics. */
    enum access_rule access;
    enum subject subject;
    unsigned needs;
    const struct schema *fields; /* Of its own member of struct query; NULL if it has none. */
    const char *action;          /* In the activity log; NULL if it is not logged. */
};

/* Takes any number below OP_COUNT. One that this version does not know has the row of OP_UNKNOWN. */
const struct op_row *op_row(enum op op);

/* Whether the query has what its operation needs, and requires nothing that this version lacks. */
int query_check(const struct query *q, struct error *err);
/* Adds what its request requires, so that a daemon that lacks it refuses the query. */
void query_require(struct query *q);
/* What a host must be able to do to run it as it was meant, of enum requirement. */
unsigned invocation_requirements(const struct invocation *v);
/* How long its receiver may hold the answer back until there is news. */
int64_t query_wait_ms(const struct query *q);
