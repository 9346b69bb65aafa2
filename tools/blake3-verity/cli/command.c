// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The action, its operands, and which options go with them. */
#include "cli.h"

const struct action *actions;

static void find_action(struct options *opt, const char *name)
{
	const struct action *action = actions;
	const char *misplaced;

	if (!name)
		die_usage(EXIT_PARAMS, "no action given");
	while (strcmp(action->name, name))
		if (!(++action)->name)
			die_usage(EXIT_PARAMS, "unknown action '%s'", name);

	misplaced = any_given(opt, ~(action->options | PARAMS | OPT(THREADS) | OPT(DEBUG)));
	if (misplaced)
		die_usage(EXIT_PARAMS, "--%s does not go with %s", misplaced, name);
	if (action->traits & NEEDS_MANIFEST && !opt->given[OPT_MANIFEST])
		die_usage(EXIT_PARAMS, "%s needs --manifest", name);
	opt->action = action;
}

/* Whether the last of @count operands is no file, and looks like a root hash. */
static bool ends_in_root(const struct action *action, char **words, int count)
{
	const char *last = count ? words[count - 1] : "";
	u8 root[DIGEST_SIZE];

	/* It is the NAME in "open NAME" and in "open DATA NAME". */
	if (action->traits & OPENS && (count == 1 || (count == 2 && !access(words[0], F_OK))))
		return false;
	return strlen(last) == 2 * DIGEST_SIZE && hex_decode(root, last, DIGEST_SIZE) &&
	       access(last, F_OK);
}

/* Where a manifest or a GPT describes the volume, devices may be left out, and ROOT comes early. */
static void read_operands(struct options *opt, char **words, int count)
{
	const struct action *action = opt->action;
	bool manifest = opt->given[OPT_MANIFEST];
	bool takes_image = !manifest && action->traits & TAKES_IMAGE;
	int with_image = action->traits & OPENS ? 2 : 1;

	if ((manifest || (takes_image && count == with_image + 1)) &&
	    ends_in_root(action, words, count))
		opt->given[ARG_ROOT] = words[--count];
	if (manifest && action->traits & OPENS && count == 1) {
		opt->given[ARG_NAME] = words[0];
		return;
	}
	opt->only_image = takes_image && (count == with_image || action->traits & SIGNS);
	if (count < (manifest ? action->fewest_with_manifest :
		     takes_image ? with_image : action->fewest))
		die_usage(EXIT_PARAMS, "%s takes %s", action->name, action->usage);
	for (int i = 0; i < count; i++) {
		if (!action->operands[i] || opt->given[action->operands[i]])
			die_usage(EXIT_PARAMS, "%s takes %s", action->name, action->usage);
		opt->given[action->operands[i]] = words[i];
	}
}

static void check_combinations(const struct options *opt)
{
	const char *const *given = opt->given, *manifest = given[OPT_MANIFEST];
	const char *stored = given[OPT_SALT] ? "salt" : any_given(opt, PARAMS | LAYOUT);
	const struct credentials *cred = &opt->cred;
	unsigned int traits = opt->action->traits;

	if (cred->signature_file && !cred->certs.count && !(traits & OPENS))
		die_usage(EXIT_PARAMS, "give --cert, against which to check the signature");
	if (cred->waived && (cred->certs.count || cred->root_file || cred->root_hex))
		die_usage(EXIT_PARAMS,
			  "leave out --unauthenticated, since there is a root hash or a certificate");
	if (any_given(opt, BOOTING) && !manifest && !given[OPT_VERITYTAB] &&
	    !(traits & (MAKES_TABLE | SIGNS)))
		die_usage(EXIT_PARAMS, "--%s does not go with %s", any_given(opt, BOOTING),
			  opt->action->name);
	if (stored && (manifest || opt->only_image))
		die_usage(EXIT_PARAMS, "leave out --%s, which the %s gives", stored,
			  manifest ? "manifest" : "image");
	if (given[OPT_NO_SUPERBLOCK] && !given[OPT_SALT] && traits & READS_VOLUME)
		die(EXIT_PARAMS, 0, "--no-superblock needs the --salt that format printed");
	if (given[OPT_SIGN_PASS_FILE] && !given[OPT_SIGN_KEY] && !given[OPT_SIGN_CERT])
		die_usage(EXIT_PARAMS, "--sign-pass-file needs --sign-key");
}

static void protect_inputs(const struct options *opt)
{
	u64 inputs = SIGNING | OPT(SIGNATURE) | (opt->action->traits & SIGNS ? 0 : OPT(MANIFEST)) |
		     (opt->action->traits & WRITES_ROOT ? 0 : OPT(ROOT_FILE));

	for (int key = FIRST_LONG_KEY; key < ARG_DATA; key++)
		if (KEY_BIT(key) & inputs)
			protect_input(opt->given[key], NULL);
	for (size_t i = 0; i < opt->cred.certs.count; i++)
		protect_input(opt->cred.certs.words[i], NULL);
	for (size_t i = 0; i < opt->seeds.count; i++)
		protect_input(opt->seeds.words[i], NULL);
}

/* The options have been parsed.  @words are the action and its @count operands. */
static const struct options *complete(struct options *opt, char **words, int count)
{
	find_action(opt, words[0]);
	read_operands(opt, words + 1, count);
	if (opt->given[OPT_JSON] && opt->action->traits & JSON_ERRORS)
		report_as_json();
	read_values(opt);
	check_combinations(opt);
	protect_inputs(opt);
	return opt;
}

const struct options *read_command(int argc, char **argv)
{
	static struct options opt;
	char **words;

	opt.argv = hide_secrets(argc, argv);
	words = parse_options(&verity_argp, 0, argc, argv, &opt);
	for (char **word = words; *word; word++)
		*word = with_secrets(*word);
	return complete(&opt, words, argv + argc - words - 1);
}

/* For the boot's hooks.  The @options have no dashes. */
const struct options *read_open_command(const struct words *options, const char *data,
					const char *name, const char *hash, const char *root)
{
	const char *const operands[] = { "open", data, name, hash, root };
	static struct options opt;
	struct words argv = {};

	words_add(&argv, program_invocation_short_name);
	for (size_t i = 0; i < options->count; i++)
		words_add(&argv, xasprintf("--%s", options->words[i]));
	/* --help and --version would exit with status 0, and so let the boot go on. */
	if (argp_parse(&verity_argp, argv.count, (char **)argv.words, ARGP_NO_HELP, NULL, &opt))
		die(EXIT_PARAMS, 0, "cannot read the options of %s", name);
	return complete(&opt, (char **)operands, countof(operands) - 1);
}
