// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Hex, numbers and names. */
#include <ctype.h>

#include "tool.h"

char *hex_encode(char *out, const void *in, size_t len)
{
	static const char digits[] = "0123456789abcdef";
	const u8 *bytes = in;

	for (size_t i = 0; i < len; i++) {
		out[2 * i] = digits[bytes[i] >> 4];
		out[2 * i + 1] = digits[bytes[i] & 15];
	}
	out[2 * len] = '\0';
	return out;
}

bool hex_decode(void *out, const char *in, size_t len)
{
	u8 *bytes = out;

	for (size_t i = 0; i < 2 * len; i++) {
		int c = tolower((u8)in[i]);
		int digit = isdigit(c) ? c - '0' : c - 'a' + 10;

		if (!isxdigit(c))
			return false;
		bytes[i / 2] = i % 2 ? bytes[i / 2] << 4 | digit : digit;
	}
	return true;
}

bool parse_u64(const char *text, u64 *value)
{
	char *end;

	errno = 0;
	*value = strtoull(text, &end, 10);
	return isdigit((u8)*text) && !*end && !errno;
}

char *skip_bom(char *text)
{
	return strncmp(text, "\xef\xbb\xbf", 3) ? text : text + 3;
}

void put_printable(const char *text, FILE *out)
{
	for (; *text; text++) {
		if (iscntrl((u8)*text))
			fprintf(out, "\\x%02x", *text);
		else
			fputc(*text, out);
	}
}
