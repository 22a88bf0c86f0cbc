/* text_file.h: text, however an editor, a spreadsheet or gzip saved it. */
#pragma once

#include "common/base/buf.h"
#include "common/base/error.h"

/* Like file_read(), but expands gzip, converts UTF-16 and UTF-32 to UTF-8, drops a byte-order mark, and
 * turns CRLF and CR into LF. The result holds no NUL. */
int text_file_read(const char *path, size_t max_bytes, struct buf *out, struct error *err);
