// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Parsing the manifest and the signature partition.  Nothing in them is trusted. */
#include <json-c/json_tokener.h>
#include <openssl/evp.h>

#include "image.h"

#define MAX_DEPTH	8

/* The first thing that was found wrong.  Later steps may go on, but their results are unused. */
static const char *problem;

static void require(bool met, const char *key, const char *what)
{
	static char text[128];

	if (met || problem)
		return;
	snprintf(text, sizeof(text), "\"%s\" must be %s", key, what);
	problem = text;
}

static bool has(struct json_object *object, const char *key)
{
	return json_object_object_get_ex(object, key, NULL);
}

/* json-c turns any larger number into INT64_MAX. */
static u64 get_number(struct json_object *object, const char *key)
{
	struct json_object *value = json_object_object_get(object, key);
	int64_t number = json_object_get_int64(value);

	require(json_object_is_type(value, json_type_int) && number >= 0 && number < INT64_MAX, key,
		"a whole number below 2^63");
	return number;
}

static const char *get_text(struct json_object *object, const char *key)
{
	struct json_object *value = json_object_object_get(object, key);
	bool is_text = json_object_is_type(value, json_type_string);
	const char *text = is_text ? json_object_get_string(value) : "";

	require(is_text && strlen(text) == (size_t)json_object_get_string_len(value), key, "text");
	return text;
}

static size_t get_hex(struct json_object *object, const char *key, u8 *out, size_t least,
		      size_t most)
{
	const char *text = get_text(object, key);
	size_t size = strlen(text) / 2;

	require(!text[2 * size] && size >= least && size <= most && hex_decode(out, text, size),
		key, least ? "64 hex digits" : "up to 256 pairs of hex digits");
	return size;
}

bool signature_decode(struct signature *signature, const char *base64, size_t len)
{
	int size;

	if (len < 4 || len / 4 * 3 > MAX_SIGNATURE || len % 4)
		return false;
	size = EVP_DecodeBlock(signature->der, (const u8 *)base64, len);
	if (size < 3)
		return false;
	signature->size = size - (base64[len - 1] == '=') - (base64[len - 2] == '=');
	return true;
}

static void get_volume(struct volume *v, struct json_object *top)
{
	struct params *p = &v->params;

	require(!strcmp(get_text(top, "hash"), "blake3"), "hash", "blake3");
	require(!uuid_parse(get_text(top, "uuid"), p->uuid), "uuid", "a UUID");
	get_hex(top, "root_hash", v->root, DIGEST_SIZE, DIGEST_SIZE);
	p->salt_size = get_hex(top, "salt", p->salt, 0, MAX_SALT_SIZE);
	p->hash_type = get_number(top, "hash_type");
	p->data_block_size = get_number(top, "data_block_size");
	p->hash_block_size = get_number(top, "hash_block_size");
	p->data_blocks = get_number(top, "data_blocks");
	require(p->data_blocks, "data_blocks", "more than 0");
	v->fec_roots = 0;
	if (has(top, "fec_roots")) {
		v->fec_roots = get_number(top, "fec_roots");
		require(v->fec_roots >= MIN_ROOTS && v->fec_roots <= MAX_ROOTS, "fec_roots",
			"from 2 to 24");
	}
	problem = problem ?: params_check(p);
}

static void get_signature(struct signature *signature, struct json_object *top)
{
	const char *base64 = get_text(top, "signature");

	require(signature_decode(signature, base64, strlen(base64)), "signature",
		"under 32 KiB, in base64");
}

/* In JSON, each member has one colon outside the strings. */
static size_t count_members(const char *text)
{
	bool quoted = false;
	size_t count = 0;

	for (; *text; text++) {
		quoted ^= *text == '"';
		count += !quoted && *text == ':';
		text += *text == '\\' && text[1];
	}
	return count;
}

/*
 * Return the JSON in @text, which lasts until the next call.  Other programs read it after
 * we have passed it, so refuse what they might understand in another way.
 */
static struct json_object *parse(const char *text)
{
	struct json_tokener *tokener = json_tokener_new_ex(MAX_DEPTH);
	static struct json_object *top;

	json_object_put(top);
	top = NULL;
	problem = "there is no memory to read it";
	if (!tokener)
		return NULL;
	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
	top = json_tokener_parse_ex(tokener, text, strlen(text) + 1);
	if (!top)
		problem = json_tokener_error_desc(json_tokener_get_error(tokener));
	else if (strstr(text, "\\u0000"))
		problem = "it has a NUL character";
	else if (count_members(text) != count_members(json_object_to_json_string(top)))
		problem = "it has a member twice";
	else
		problem = NULL;
	json_tokener_free(tokener);
	return top;
}

/*
 * Store in @img the members from which all others follow.  The caller must check those others
 * in *@top, which lasts until the next call of a parser.  A NUL follows the @len bytes of @text.
 */
const char *manifest_parse(struct image *img, char *text, size_t len, struct json_object **top)
{
	if (strlen(text) != len)
		return "it has NUL bytes; if it is UTF-16, save it as UTF-8";
	*top = parse(skip_bom(text));
	require(get_number(*top, "version") == MANIFEST_VERSION, "version",
		"1; a later one needs a later blake3-verity");
	get_volume(&img->volume, *top);
	img->layout = has(*top, "partitions") ? WHOLE_DISK : APPENDED;
	if (has(*top, "signature"))
		get_signature(&img->signature, *top);
	return problem;
}

const char *signature_partition_parse(struct signature *signature, const char *text,
				      const u8 root[DIGEST_SIZE])
{
	struct json_object *top = parse(text);
	u8 named[DIGEST_SIZE] = {};

	get_hex(top, "rootHash", named, DIGEST_SIZE, DIGEST_SIZE);
	require(!memcmp(named, root, DIGEST_SIZE), "rootHash", "that of the partitions");
	get_signature(signature, top);
	return problem;
}
