#include "common/model/image.h"

#include <fnmatch.h>
#include <string.h>

#include "common/base/text.h"

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

enum { REGISTRY, ARCHIVE, SIF_FILE };

static const struct image kinds[] = {
    [REGISTRY] = {IMAGE_OCI, false, "docker://", NULL},
    [ARCHIVE] = {IMAGE_OCI, true, "docker-archive:", NULL},
    [SIF_FILE] = {IMAGE_SIF, true, IMAGE_SIF_FILE, NULL},
    {IMAGE_OCI, true, "oci-archive:", NULL},
    {IMAGE_SIF, false, "oras://", NULL},
    {IMAGE_SIF, false, "library://", NULL},
};

static bool matches(const char *pattern, const char *name)
{
    return fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

struct image image_of(const char *name, bool is_file)
{
    is_file |= matches("@([./]*|*.tar|*.tar.gz|*.tgz)", name);
    struct image image = kinds[matches("*.@(sif|simg)", name) ? SIF_FILE : is_file ? ARCHIVE : REGISTRY];
    image.place = name;
    for (const struct image *k = kinds; k < kinds + LENGTH(kinds); k++)
        if (strncmp(name, k->prefix, strlen(k->prefix)) == 0)
            image = (struct image){k->format, k->is_file, k->prefix, name + strlen(k->prefix)};
    return image;
}

int image_check(struct bytes name, enum image_format *format, struct error *err)
{
    char text[IMAGE_BYTES_MAX + 1] = "";
    *format = IMAGE_NONE;
    if (!name.size)
        return 0;
    if (name.size > IMAGE_BYTES_MAX || memchr(name.data, '\0', name.size) ||
        !text_is_plain(memcpy(text, name.data, name.size)))
        return error_set(err, "an image's name is one line of at most %d bytes", IMAGE_BYTES_MAX);
    struct image image = image_of(text, false);
    const char *place = image.place;
    if (place == text)
        return error_set(err, "an image's name starts with its kind, as in docker://python:3.12");
    /* The runtimes read what follows a colon as a tag. */
    if (image.is_file && (!place[0] || place[0] == '-' || strchr(place, ':')))
        return error_set(err, "an image's path cannot be empty, start with - or have a colon: '%.200s'",
                         place);
    if (!image.is_file && (!strspn(place, LETTERS_AND_DIGITS) || strstr(place, ":/") ||
                           place[strspn(place, LETTERS_AND_DIGITS "._-/:@")]))
        return error_set(err, "'%.200s' is not a reference such as python:3.12 or ghcr.io/lab/tool:2", place);
    *format = image.format;
    return 0;
}

const char *runtime_name(enum runtime r)
{
    return (const char *[RUNTIME_COUNT]){NULL, "apptainer", "podman"}[r];
}

const char *runtime_refusal(enum runtime r, enum image_format format)
{
    if (format && !r)
        return "no_runtime";
    return format == IMAGE_SIF && r != RUNTIME_APPTAINER ? "no_apptainer" : NULL;
}
