/* xml.h: an S3 store's answers, which are flat enough to be read as a list of elements. */
#pragma once

#include "common/base/buf.h"

/* Has `take` hear of each element as it ends, with its text. Returns whether the document is well-formed. */
bool xml_read(struct bytes document, void (*take)(void *context, const char *element, const char *text),
              void *context);
