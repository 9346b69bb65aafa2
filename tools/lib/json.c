// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What the programs share for --json. */
#include <iconv.h>

#include "json.h"
#include "tool.h"

#define LAST_CODE_POINT	0x10ffff

static bool is_utf8(const char *text)
{
	iconv_t decoder = iconv_open("WCHAR_T", "UTF-8");
	size_t left = strlen(text), room = left * sizeof(wchar_t);
	__autofree wchar_t *wide = xalloc(room + sizeof(wchar_t));
	char *in = (char *)text, *out = (char *)wide;
	bool valid = !iconv(decoder, &in, &left, &out, &room);

	/* glibc also decodes numbers that lie beyond Unicode. */
	for (const wchar_t *c = wide; *c; c++)
		valid &= *c <= LAST_CODE_POINT;
	iconv_close(decoder);
	return valid;
}

struct json_object *json_text(const char *text)
{
	__autofree char *escaped = NULL;

	if (!text || is_utf8(text))
		return text ? json_object_new_string(text) : NULL;

	escaped = xalloc(4 * strlen(text) + 1);
	for (char *end = escaped; *text; text++)
		end += sprintf(end, *text & 0x80 ? "\\x%02x" : "%c", (u8)*text);
	return json_object_new_string(escaped);
}

void json_add_text(struct json_object *object, const char *key, const char *text)
{
	json_object_object_add(object, key, json_text(text));
}

void json_add_number(struct json_object *object, const char *key, uint64_t number)
{
	json_object_object_add(object, key, json_object_new_uint64(number));
}

const char *json_format(struct json_object *object)
{
	return json_object_to_json_string_ext(object, JSON_C_TO_STRING_PRETTY |
					      JSON_C_TO_STRING_SPACED |
					      JSON_C_TO_STRING_NOSLASHESCAPE);
}

void json_print(struct json_object *object)
{
	puts(json_format(object));
	json_object_put(object);
}
