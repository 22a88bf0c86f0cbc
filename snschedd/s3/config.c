#include "snschedd/s3/config.h"

#include <curl/curl.h>

#include "common/os/file.h"
#include "common/tree/path.h"

#define SCHEME "s3://"

enum { SECRET_MAX = 4096 };

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static int parse_store(const char *text, void *out, struct error *err)
{
    const char *bucket = starts_with(text, SCHEME) ? text + strlen(SCHEME) : "";
    SCOPED(buf_free) struct buf folder = {0};
    const char *end = bucket + strcspn(bucket, "/");
    if (name_check(phrase_of("%.*s", (int)(end - bucket), bucket).text, err) < 0 ||
        !path_normalize(end + strspn(end, "/"), &folder))
        return error_set(err, "write s3://BUCKET or s3://BUCKET/FOLDER; files.dir names a folder here");
    return parse_text(text, out, err);
}

static int parse_endpoint(const char *text, void *out, struct error *err)
{
    if (!(starts_with(text, "https://") || starts_with(text, "http://")) || strpbrk(text, " ?#@"))
        return error_set(err, "write an address like https://s3.example.org");
    return parse_text(text, out, err);
}

static int parse_region(const char *text, void *out, struct error *err)
{
    return name_check(text, err) < 0 ? -1 : parse_text(text, out, err);
}

#define AT(field) CONFIG_FIELD(struct s3_config, field)

const struct config_key s3_keys[] = {
    {"files.store", AT(store), parse_store,
     .help = "s3://BUCKET[/FOLDER]: keeps inputs, results and checkpoints there, and not in `files.dir`",
     .fixed = true},
    {"files.s3.endpoint", AT(settings.endpoint), parse_endpoint, .help = "The store's address"},
    {"files.s3.region", AT(settings.region), parse_region, "us-east-1", .help = "The bucket's region"},
    {"files.s3.access_key", AT(settings.access_key), parse_text, .help = "The id of its access key"},
    {"files.s3.secret_file", AT(secret_file), parse_path, .help = "A file that holds that key's secret"},
    {"files.s3.ca", AT(settings.ca), parse_path, .help = "The store's CA; by default those of the system"},
    {0},
};

/* An editor may have added a byte order mark and a line's end. */
static int read_secret(struct s3_config *c, struct arena *arena, struct error *err)
{
    static const char mark[] = "\xEF\xBB\xBF", space[] = " \t\r\n";
    SCOPED(buf_free) struct buf file = {0};
    if (file_read(c->secret_file, SECRET_MAX, &file, err) < 0)
        return -1;
    const char *text = buf_text(&file) + (starts_with(buf_text(&file), mark) ? strlen(mark) : 0);
    text += strspn(text, space);
    size_t length = strcspn(text, space);
    if (!length || text[length + strspn(text + length, space)])
        return error_set(err, "%s must hold the secret and nothing else", c->secret_file);
    c->settings.secret = memcpy(arena_array(arena, length + 1, 1), text, length);
    return 0;
}

/* Each scheduler removes what its own jobs do not use, so no two may share a folder. */
static struct volume *open_volume(const struct s3_config *c, const struct daemon_config *daemon)
{
    SCOPED_FREE char *bucket = alloc_string(c->store + strlen(SCHEME));
    SCOPED(buf_free) struct buf folder = {0};
    char *end = bucket + strcspn(bucket, "/");
    path_normalize(end + strspn(end, "/"), &folder);
    *end = '\0';
    buf_separate(&folder, "/");
    buf_printf(&folder, "%s/%s/", daemon->site, daemon->name);
    return s3_volume_create(bucket, folder.data, &c->settings);
}

int s3_config_load(struct s3_config *c, struct setup *s, struct volume **volume, struct error *err)
{
    if (!c->store)
        return 0;
    if (!c->settings.endpoint || !c->settings.access_key || !c->secret_file)
        return config_refuse(&s->file, "files.store", err,
                             "it needs endpoint, access_key and secret_file under files.s3");
    /* With 7.76 and 7.81 the bucket can be listed, and the store then refuses other requests. */
    const curl_version_info_data *curl = curl_version_info(CURLVERSION_NOW);
    if (curl->version_num < CURL_VERSION_BITS(7, 88, 0))
        return config_refuse(
            &s->file, "files.store", err,
            "it needs libcurl 7.88 to sign requests, and this is %s; Ogive's archive has a newer one",
            curl->version);
    if (read_secret(c, &s->file.arena, err) < 0)
        return config_blame(&s->file, "files.s3.secret_file", err);
    if (*volume)
        s3_volume_configure(*volume, &c->settings);
    else
        *volume = open_volume(c, s->config);
    return 0;
}
