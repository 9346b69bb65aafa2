// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* URLs and requests: how much a server may send, and which faults are worth another try. */
#include <ctype.h>
#include <curl/curl.h>
#include <stdarg.h>
#include <time.h>

#include "install.h"

#define MAX_REDIRECTS	10L
/* A request may bring this much, and twice what it brings of the file. */
#define MAX_OVERHEAD	(256 * KiB)
/* A server that sends less than this in each second, for so many seconds, has stalled. */
#define LEAST_SPEED	256L
#define PATIENCE	30L

#define MAX_RETRIES	4
#define FIRST_PAUSE_MS	400
#define MAX_RETRY_AFTER	60

#define ESCAPE_ADVICE	"In a password, write / ? # and @ as %2F %3F %23 and %40."

enum {
	HTTP_OK = 200, HTTP_PARTIAL = 206, HTTP_REDIRECT = 300, HTTP_BAD_REQUEST = 400,
	HTTP_UNAUTHORIZED, HTTP_FORBIDDEN = 403, HTTP_NOT_FOUND, HTTP_TIMEOUT = 408,
	HTTP_GONE = 410, HTTP_BAD_RANGE = 416, HTTP_TOO_MANY = 429, HTTP_SERVER_ERROR = 500,
	HTTP_NOT_IMPLEMENTED, HTTP_BAD_VERSION = 505,
};

/* One handle serves all requests, so that they share a connection. */
static CURL *curl;
static char curl_error[CURL_ERROR_SIZE];

bool is_url(const char *name)
{
	const char *end = name;

	while (isalnum((u8)*end))
		end++;
	return end > name && begins_with(end, "://");
}

/* The caller frees the result, which is NULL if the URL has no such part. */
static char *url_part(const struct remote *file, CURLUPart which)
{
	char *part = NULL;

	curl_url_get(file->url, which, &part, 0);
	return part;
}

void remote_fail(const struct remote *file, const char *fmt, ...)
{
	char why[2 * CURL_ERROR_SIZE];
	va_list args;

	va_start(args, fmt);
	vsnprintf(why, sizeof(why), fmt, args);
	va_end(args);
	die(EXIT_PARAMS, 0, "cannot fetch %s: %s", file->name, why);
}

void remote_open(struct remote *file, const char *url)
{
	*file = (struct remote){
		.name = hide_word(xasprintf("%s", url)),
		.url = allocated(curl_url()),
	};
	if (strncasecmp(url, "http:", 5) && strncasecmp(url, "https:", 6))
		remote_fail(file, "only http and https URLs are supported");
	if (curl_url_set(file->url, CURLUPART_URL, url, 0))
		remote_fail(file, "the URL is malformed. Write a space as %%20. %s", ESCAPE_ADVICE);
}

/* The new URL keeps the password and the query, which may grant access. */
bool remote_beside(struct remote *file, const struct remote *other, const char *suffix)
{
	char *path = allocated(url_part(other, CURLUPART_PATH));
	char *query = url_part(other, CURLUPART_QUERY);
	ssize_t len = strlen(path) - strlen(suffix);
	bool found = len > 0 && !strcmp(path + len, suffix);

	if (found) {
		path[len] = '\0';
		file->url = allocated(curl_url_dup(other->url));
		if (curl_url_set(file->url, CURLUPART_PATH, path, 0))
			remote_fail(other, "the URL is malformed");
		file->name = hide_word(allocated(url_part(file, CURLUPART_URL)));
		file->is_beside = true;
		file->borrows_query = query;
	}
	curl_free(query);
	curl_free(path);
	return found;
}

/* If not, what libcurl took for the host and the port may be the start of a password. */
static bool host_is_public(const struct remote *file)
{
	char *host = url_part(file, CURLUPART_HOST);
	bool shown = host && strcasestr(file->name, host);

	curl_free(host);
	return shown;
}

/* Only this callback sees all that arrives: redirections, 1xx replies and chunk framing too. */
static int count_input(CURL *handle, curl_infotype type, char *bytes, size_t len, void *arg)
{
	struct request *req = arg;

	if (type != CURLINFO_HEADER_IN && type != CURLINFO_DATA_IN && type != CURLINFO_SSL_DATA_IN)
		return 0;
	req->received += len;
	if (req->received > MAX_OVERHEAD + 2 * req->taken)
		remote_fail(req->file,
			    "the server sends over 256 KiB of headers, redirections or padding");
	return 0;
}

/* The value of the header @name, if @line is that header. */
static const char *header_value(const char *line, const char *name)
{
	size_t len = strlen(name);

	return strncasecmp(line, name, len) ? NULL : line + len + strspn(line + len, " \t");
}

static size_t take_header(char *bytes, size_t one, size_t len, void *arg)
{
	struct request *req = arg;
	struct remote *file = req->file;
	__autofree char *line = xasprintf("%.*s", (int)len, bytes);
	const char *range = header_value(line, "Content-Range:");
	const char *encoding = header_value(line, "Content-Encoding:") ?:
			       header_value(line, "Transfer-Encoding:");

	line[strcspn(line, "\r\n")] = '\0';
	file->has_answered = true;
	/* Forget the headers of a redirection. */
	if (header_value(line, "HTTP/")) {
		req->first = UNKNOWN_SIZE;
		req->size = UNKNOWN_SIZE;
		*file->encoding = '\0';
	}
	if (range && !req->taken &&
	    sscanf(range, "bytes %ju-%ju/%ju", &req->first, &req->last, &req->size) < 2)
		req->first = UNKNOWN_SIZE;
	if (encoding && strcasecmp(encoding, "identity") && strcasecmp(encoding, "chunked"))
		snprintf(file->encoding, sizeof(file->encoding), "%s", encoding);
	return len;
}

/* Return 0 for a good reply, and also if there was none. */
static long bad_status(struct request *req)
{
	long status = 0, from_proxy = 0;
	curl_off_t length = -1;

	curl_easy_getinfo(curl, CURLINFO_HTTP_CONNECTCODE, &from_proxy);
	curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
	curl_easy_getinfo(curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
	if (from_proxy >= HTTP_REDIRECT)
		return from_proxy;
	req->whole = status == HTTP_OK;
	if (req->whole)
		req->size = length < 0 ? UNKNOWN_SIZE : (uintmax_t)length;
	return req->whole || (status == HTTP_PARTIAL && req->end) ? 0 : status;
}

static size_t take_body(char *bytes, size_t one, size_t len, void *arg)
{
	struct request *req = arg;

	req->stopped = (!req->taken && bad_status(req)) || !req->take(req, (u8 *)bytes, len);
	req->taken += len;
	return req->stopped ? 0 : len;
}

static CURL *new_handle(void)
{
	const char *authorities = getenv("CURL_CA_BUNDLE") ?: getenv("SSL_CERT_FILE");
	CURL *new = allocated(curl_easy_init());

	curl_easy_setopt(new, CURLOPT_USERAGENT, "blake3-verity/" VERSION);
	/* The framing of later versions would be hidden from count_input(). */
	curl_easy_setopt(new, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
	/* A range of a compressed file is of no use, so nothing is ever decompressed. */
	curl_easy_setopt(new, CURLOPT_HTTPHEADER,
			 curl_slist_append(NULL, "Accept-Encoding: identity"));
	curl_easy_setopt(new, CURLOPT_FOLLOWLOCATION, 1L);
	curl_easy_setopt(new, CURLOPT_MAXREDIRS, MAX_REDIRECTS);
	curl_easy_setopt(new, CURLOPT_CONNECTTIMEOUT, PATIENCE);
	curl_easy_setopt(new, CURLOPT_LOW_SPEED_LIMIT, LEAST_SPEED);
	curl_easy_setopt(new, CURLOPT_LOW_SPEED_TIME, PATIENCE);
	curl_easy_setopt(new, CURLOPT_ERRORBUFFER, curl_error);
	curl_easy_setopt(new, CURLOPT_HEADERFUNCTION, take_header);
	curl_easy_setopt(new, CURLOPT_WRITEFUNCTION, take_body);
	curl_easy_setopt(new, CURLOPT_DEBUGFUNCTION, count_input);
	curl_easy_setopt(new, CURLOPT_VERBOSE, 1L);
	if (authorities)
		curl_easy_setopt(new, CURLOPT_CAINFO, authorities);
	return new;
}

static const char *status_advice(const struct remote *file, long status)
{
	switch (status) {
	case HTTP_UNAUTHORIZED:
	case HTTP_FORBIDDEN:
		return file->borrows_query ?
		       ". If each file has a signed URL of its own, give the image's as --image." :
		       ". Check the password, or whether the URL has expired.";
	case HTTP_NOT_FOUND:
	case HTTP_GONE:
		return ", so it has no such file. Check the URL.";
	case HTTP_BAD_RANGE:
		return ", so the file is shorter than the manifest's image.";
	default:
		return "";
	}
}

static const char *judge_status(const struct remote *file, long status)
{
	static char why[160];
	long from_proxy = 0;

	curl_easy_getinfo(curl, CURLINFO_HTTP_CONNECTCODE, &from_proxy);
	snprintf(why, sizeof(why), "the %s answers with the status %ld%s",
		 from_proxy == status ? "proxy" : "server", status,
		 from_proxy == status ? "" : status_advice(file, status));
	if (status == HTTP_TIMEOUT || status == HTTP_TOO_MANY ||
	    (status >= HTTP_SERVER_ERROR && status != HTTP_NOT_IMPLEMENTED &&
	     status != HTTP_BAD_VERSION))
		return why;
	remote_fail(file, "%s", why);
}

static const char *judge_error(const struct remote *file, CURLcode err)
{
	/* libcurl's own words may quote the URL of a proxy, with its password. */
	bool quotable = *curl_error && !strchr(curl_error, '@') && host_is_public(file);
	const char *why = quotable ? curl_error : curl_easy_strerror(err);

	switch (err) {
	case CURLE_COULDNT_RESOLVE_HOST:
	case CURLE_COULDNT_RESOLVE_PROXY:
	case CURLE_COULDNT_CONNECT:
	case CURLE_SSL_CONNECT_ERROR:
	case CURLE_OPERATION_TIMEDOUT:
	case CURLE_SEND_ERROR:
	case CURLE_RECV_ERROR:
	case CURLE_GOT_NOTHING:
	case CURLE_PARTIAL_FILE:
		return why;
	case CURLE_PEER_FAILED_VERIFICATION:
		remote_fail(file,
			    "%s. Check the URL and the clock, or name the server's authority in CURL_CA_BUNDLE.",
			    why);
	default:
		remote_fail(file, "%s", why);
	}
}

const char *http_get(struct request *req)
{
	__autofree char *range = xasprintf("%" PRIu64 "-%" PRIu64, req->start, req->end - 1);
	char *url = allocated(url_part(req->file, CURLUPART_URL));
	CURLcode err;
	long status;

	curl = curl ?: new_handle();
	curl_easy_setopt(curl, CURLOPT_URL, url);
	curl_easy_setopt(curl, CURLOPT_RANGE, req->end ? range : NULL);
	curl_easy_setopt(curl, CURLOPT_DEBUGDATA, req);
	curl_easy_setopt(curl, CURLOPT_HEADERDATA, req);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, req);
	curl_free(url);

	err = curl_easy_perform(curl);
	status = bad_status(req);
	if (req->stopped)
		err = CURLE_OK;
	/* After a redirection that led nowhere, the status is still that of the redirection. */
	if (status && (!err || status >= HTTP_BAD_REQUEST))
		return judge_status(req->file, status);
	return err ? judge_error(req->file, err) : NULL;
}

static const char *last_advice(const struct remote *file)
{
	if (file->has_answered)
		return "Run the same command again later to carry on.";
	return host_is_public(file) ? "Check the URL and the network." :
				      "Check the URL and the network. " ESCAPE_ADVICE;
}

void http_back_off(struct remote *file, const char *fault)
{
	long ms = FIRST_PAUSE_MS << file->failures;
	curl_off_t asked = 0;

	curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &asked);
	if (asked > MAX_RETRY_AFTER)
		remote_fail(file, "%s, and asks for a pause of %jd seconds. %s", fault,
			    (intmax_t)asked, last_advice(file));
	if (file->failures++ == MAX_RETRIES)
		remote_fail(file, "%s. %s", fault, last_advice(file));
	ms = MAX(ms, MAX(asked, 0) * 1000);
	complain(0, "trying %s again in %g seconds: %s", file->name, ms / 1000.0, fault);
	nanosleep(&(struct timespec){ ms / 1000, ms % 1000 * 1000000 }, NULL);
}
