/* reasons.h: why hosts refuse a request, in words for people. Messages and JSON carry only the names. */
#pragma once

#include "common/model/query.h"

struct reason_words {
    const char *name;
    const char *meaning;
    const char *after_hosts; /* What follows "3 hosts" in a sentence, or NULL if the meaning does. */
};

/* The last row has no name. */
extern const struct reason_words reason_words[];

/* A name from a newer version is returned as it is. */
const char *reason_meaning(const char *name);
/* For sort(): the reason of the most hosts comes first. */
int reasons_most_first(const void *left, const void *right);
/* "3 hosts with too little CPU, 1 host drained". What does not fit is left out whole, the rarest first. */
void refusal_describe(const struct answer *a, char note[NOTE_SIZE]);
