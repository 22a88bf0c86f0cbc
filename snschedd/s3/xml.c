#include "snschedd/s3/xml.h"

#include <expat.h>

struct reading {
    void (*take)(void *context, const char *element, const char *text);
    void *context;
    struct buf text;
};

static void on_start(void *reading, const char *element, const char **attributes)
{
    (void)element, (void)attributes;
    buf_truncate(&((struct reading *)reading)->text, 0);
}

static void on_text(void *reading, const char *text, int size)
{
    buf_append(&((struct reading *)reading)->text, text, (size_t)size);
}

static void on_end(void *reading, const char *element)
{
    struct reading *r = reading;
    r->take(r->context, element, buf_text(&r->text));
    buf_truncate(&r->text, 0);
}

bool xml_read(struct bytes document, void (*take)(void *context, const char *element, const char *text),
              void *context)
{
    struct reading r = {.take = take, .context = context};
    XML_Parser parser = XML_ParserCreate(NULL);
    XML_SetUserData(parser, &r);
    XML_SetElementHandler(parser, on_start, on_end);
    XML_SetCharacterDataHandler(parser, on_text);
    bool sound = XML_Parse(parser, (const char *)document.data, (int)document.size, true) == XML_STATUS_OK;
    XML_ParserFree(parser);
    buf_free(&r.text);
    return sound;
}
