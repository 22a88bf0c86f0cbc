/* request.h: signed requests to one bucket of an S3 store. They block, and any thread may make them. */
#pragma once

#include <curl/curl.h>

#include "common/base/buf.h"
#include "common/base/error.h"

struct s3_settings {
    const char *endpoint, *region, *access_key, *secret;
    const char *ca; /* NULL for the system's. */
};

struct s3_request {
    const char *method;
    char *target; /* What follows the bucket, escaped, with its parameters in the order of their names. */
    struct bytes body;

    /* The answer. */
    long status;
    struct buf content;
    int64_t size;   /* What a HEAD says. */
    int64_t date_s; /* By the store's clock, or 0. */
};

/* It copies its arguments. */
struct s3_bucket *s3_bucket_create(const char *name, const struct s3_settings *settings);
/* Takes new credentials. */
void s3_bucket_configure(struct s3_bucket *b, const struct s3_settings *settings);
void s3_bucket_destroy(struct s3_bucket *b);

/* Makes them side by side, and again if that may help. It fails unless each succeeds, or finds no such key.
 */
int s3_perform(struct s3_bucket *b, struct s3_request *requests, size_t n, struct error *err);
void s3_request_free(struct s3_request *r);
/* Appends the text as it is written in an address. In a path, slashes stay. */
void s3_escape(const char *text, bool is_path, struct buf *out);
