// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The PIN in a PKCS#11 URI, and the password or query in a URL, are overwritten in the
 * arguments before anything reads those.  So no message can print them, and ps no longer
 * shows them.  The code that needs a secret asks for the argument as it was.
 */
#include "verity.h"

#define PIN	"pin-value="

static char **masked, **original;

static void mask(char *start, const char *ends)
{
	memset(start, '*', strcspn(start, ends));
}

static void mask_word(char *word)
{
	char *url = strcasestr(word, "http://") ?: strcasestr(word, "https://"), *host, *at;

	for (char *pin = word; (pin = strcasestr(pin, PIN));) {
		pin += strlen(PIN);
		mask(pin, "&;");
	}
	if (!url)
		return;
	host = strchr(url, ':') + strlen("://");
	at = memrchr(host, '@', strcspn(host, "/?"));
	if (at)
		memset(host, '*', at - host);
	if (strchr(host, '?'))
		mask(strchr(host, '?') + 1, "");
}

/* Return a copy of @argv as it was. */
char **hide_secrets(int argc, char **argv)
{
	masked = memcpy(xalloc((argc + 1) * sizeof(*argv)), argv, argc * sizeof(*argv));
	original = xalloc((argc + 1) * sizeof(*argv));
	for (int i = 0; i < argc; i++) {
		original[i] = xasprintf("%s", argv[i]);
		mask_word(argv[i]);
	}
	return original;
}

/* @value is an argument, or its end. */
const char *with_secrets(const char *value)
{
	for (int i = 0; masked[i]; i++)
		if (masked[i] + strlen(masked[i]) == value + strlen(value))
			return original[i] + (value - masked[i]);
	return value;
}
