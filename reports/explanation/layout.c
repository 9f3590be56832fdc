/* Paragraphs, chains and culprits as text. */
#include "reports/explanation/layout.h"

#define DEFAULT_WIDTH 100
#define STEP_WIDTH_MAX 52
#define ANCESTORS_SHOWN 4
#define COMMAND_WIDTH_MAX 160

struct sheet sheet_of(FILE *stream, unsigned width)
{
	return (struct sheet){ stream, width ?: DEFAULT_WIDTH };
}

static int width_of(const char *text)
{
	return g_utf8_strlen(text, -1);
}

void paragraph_print(struct sheet sheet, const char *lead, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	g_autofree char *raw = g_strdup_vprintf(format, arguments);

	va_end(arguments);

	g_autofree char *text = text_printable(raw);
	g_auto(GStrv) words = g_strsplit(text, " ", -1);
	int indent = width_of(lead), column = indent;

	fputs(lead, sheet.stream);
	for (char **word = words; *word; word++) {
		if (word != words && column + 1 + width_of(*word) > sheet.width) {
			fprintf(sheet.stream, "\n%*s", indent, "");
			column = indent;
		} else if (word != words) {
			column += fprintf(sheet.stream, " ");
		}
		fputs(*word, sheet.stream);
		column += width_of(*word);
	}
	fputc('\n', sheet.stream);
}

void title_print(struct sheet sheet, const char *title, const char *mark)
{
	int room = sheet.width - width_of(title) - width_of(mark);

	if (room >= 2)
		fprintf(sheet.stream, "%s%*s%s\n", title, room, "", mark);
	else
		paragraph_print(sheet, "", "%s (%s)", title, mark);
}

void chain_print(struct sheet sheet, const struct coverage *coverage, const GArray *chain)
{
	int clock_width = 0, step_width = 0;

	for (unsigned i = 0; i < chain->len; i++) {
		const struct link *link = &g_array_index(chain, struct link, i);

		clock_width =
			MAX(clock_width, width_of(coverage_clock(coverage, link->event->time)));
		if (link->aside && width_of(link->text) <= STEP_WIDTH_MAX)
			step_width = MAX(step_width, width_of(link->text));
	}
	for (unsigned i = 0; i < chain->len; i++) {
		const struct link *link = &g_array_index(chain, struct link, i);

		fprintf(sheet.stream, "  %*s  %s", clock_width,
			coverage_clock(coverage, link->event->time), link->text);
		if (link->aside) {
			int padding = MAX(step_width - width_of(link->text), 0) + 3;
			int end = clock_width + 4 + width_of(link->text) + padding +
				  width_of(link->aside);

			if (end > sheet.width)
				fprintf(sheet.stream, "\n%*s%s", clock_width + 8, "", link->aside);
			else
				fprintf(sheet.stream, "%*s%s", padding, "", link->aside);
		}
		fputc('\n', sheet.stream);
	}
}

static const char *say_command(const struct identity *identity, bool with_arguments)
{
	if (!with_arguments || !identity->cmdline)
		return phrase_take(text_printable(identity->exe ?: identity->comm));

	const char *command = phrase_take(text_command(identity->cmdline));

	if (width_of(command) <= COMMAND_WIDTH_MAX)
		return command;
	return phrase("%s…", phrase_take(g_utf8_substring(command, 0, COMMAND_WIDTH_MAX)));
}

static const char *say_user(uid_t uid, const char *name)
{
	if (uid == UID_UNKNOWN)
		return name;
	return name ? phrase("%s (uid %u)", name, uid) : phrase("uid %u", uid);
}

static const char *list_extend(const char *list, const char *label, const char *value)
{
	return value ? phrase("%s, %s%s", list, label, value) : list;
}

void culprit_print(struct sheet sheet, const struct coverage *coverage,
		   const struct verdict *verdict, bool with_arguments)
{
	const struct identity *culprit = verdict->culprit.identity;

	if (!blames_outsider(verdict))
		return;

	const char *facts = phrase("pid %d", culprit->pid);
	int shown = 0;

	if (with_arguments && culprit->cmdline && g_strcmp0(culprit->cmdline[0], culprit->exe))
		facts = list_extend(facts, "", culprit->exe);
	facts = list_extend(facts, "as ", say_user(culprit->uid, culprit->user));
	facts = list_extend(facts, "logged in as ",
			    say_user(culprit->login_uid, culprit->login_user));
	facts = list_extend(facts, "in cgroup ",
			    g_strcmp0(culprit->cgroup, "/") ? culprit->cgroup : NULL);
	if (culprit->comm || culprit->exe || culprit->cmdline) {
		fprintf(sheet.stream, "Culprit: %s\n", say_command(culprit, with_arguments));
		paragraph_print(sheet, "         ", "%s", facts);
	} else {
		paragraph_print(sheet, "Culprit: ", "%s", facts);
	}
	for (const struct identity *at = culprit->parent;
	     at && at->pid != coverage->recorder && shown < ANCESTORS_SHOWN;
	     at = at->parent, shown++)
		fprintf(sheet.stream, "         %s pid %d%s\n", shown ? "        in" : "started by",
			at->pid,
			at->comm || at->exe ? phrase(": %s", say_command(at, with_arguments)) : "");
}
