// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The passphrase of a key file, or the PIN of a token. */
#include <stdlib.h>

#include "keys.h"

static const char *pass_file;

/* With a NULL @path, ask at the terminal. */
void passphrase_from(const char *path)
{
	pass_file = path;
}

/* The first line of --sign-pass-file.  It is read only once, since it may be a pipe. */
static const char *stored_passphrase(void)
{
	static char text[4096], *line;
	ssize_t len;

	if (line || !pass_file)
		return line;
	len = read_small_file(pass_file, text, sizeof(text));
	if (len < 0)
		die(EXIT_FAILURE, len, "cannot read a passphrase from %s", pass_file);
	line = skip_bom(text);
	line[strcspn(line, "\r\n")] = '\0';
	return line;
}

/* A pem_password_cb.  It serves tokens too. */
int get_passphrase(char *buf, int size, int writing, void *unused)
{
	const char *stored = stored_passphrase();
	FILE *terminal;

	if (stored)
		return MIN(snprintf(buf, size, "%s", stored), size - 1);
	terminal = fopen("/dev/tty", "r");
	if (!terminal)
		die(EXIT_FAILURE, 0,
		    "the key needs a passphrase or PIN, and there is no terminal: give --sign-pass-file");
	fclose(terminal);
	return EVP_read_pw_string(buf, size, "Passphrase or PIN of the key: ", 0) ? -1 :
	       (int)strlen(buf);
}
