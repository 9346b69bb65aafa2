// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The PIN in a PKCS#11 URI, and the password and the query in a URL, are secrets.  Stars
 * replace them in the process's arguments, which ps shows and getopt quotes, and in every
 * message.  The program itself works with true copies, so hiding too much does no harm.
 *
 * No URL is parsed here.  A malformed one is the likeliest to be printed, and its secrets
 * must be hidden as well.
 */
#include "tool.h"

#define PIN	"pin-value="
#define SCHEME	"://"

/* A secret, with the characters around it by which a message shows that it is one. */
static struct secret {
	char *text;
	size_t start, end;	/* of the secret itself, in @text */
} *secrets;
static size_t nr_secrets;

static char **masked, **original;

static void add_secret(const char *at, const char *before, size_t len, const char *after)
{
	size_t start = strlen(before);

	secrets = xresize(secrets, nr_secrets + 1, sizeof(*secrets));
	secrets[nr_secrets++] = (struct secret){
		xasprintf("%.*s%s", (int)(start + len), at, after), start, start + len,
	};
}

/* Secrets may overlap, and one may be cut off by the end of a long message. */
static void mask(char *text)
{
	char *plain = strdupa(text);
	size_t len = strlen(text);

	for (struct secret *s = secrets; s < secrets + nr_secrets; s++)
		for (size_t at = 0; at + s->start < len; at++)
			if (!strncmp(plain + at, s->text, MIN(strlen(s->text), len - at)))
				memset(text + at + s->start, '*', MIN(s->end, len - at) - s->start);
}

char *hide_word(char *word)
{
	const char *url = strstr(word, SCHEME), *host, *at, *query;

	for (const char *pin = word; (pin = strcasestr(pin, PIN)); pin++)
		add_secret(pin, PIN, strcspn(pin + strlen(PIN), "&;"), "");
	if (url) {
		host = url + strlen(SCHEME);
		at = strrchr(host, '@');
		query = strchr(host, '?');
		/* After the user's name, a password may hold any character, even / ? # and @. */
		if (at && strcspn(host, ":@") < strcspn(host, "/?#"))
			add_secret(url, SCHEME, at - host, "@");
		if (query)
			add_secret(query, "?", strlen(query + 1), "");
	}
	mask(word);
	return word;
}

char **hide_secrets(int argc, char **argv)
{
	masked = memcpy(xalloc((argc + 1) * sizeof(*argv)), argv, argc * sizeof(*argv));
	original = xalloc((argc + 1) * sizeof(*argv));
	for (int i = 0; i < argc; i++) {
		original[i] = xasprintf("%s", argv[i]);
		hide_word(argv[i]);
	}
	censor = mask;
	return original;
}

char *with_secrets(const char *value)
{
	for (int i = 0; value && masked && masked[i]; i++)
		if (masked[i] + strlen(masked[i]) == value + strlen(value))
			return original[i] + (value - masked[i]);
	return (char *)value;
}
