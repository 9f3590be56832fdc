/* Reduces a recording to its deaths by signal: the victims, their forebears, their last signals. */
#include "core/files.h"
#include "core/recording/reader.h"
#include "core/recording/segments.h"

/* How many of the last signals and deliveries of each number a victim keeps. */
#define LAST_SIGNALS 8

/* One life of a pid. */
struct life {
	struct life *parent;
	bool victim;
	bool kept;
	bool broken_socket;
	uint32_t *signals_left; /* by number */
};

struct distiller {
	GPtrArray *lives;   /* in order of birth, which both passes see alike */
	GHashTable *living; /* by pid */
	size_t born;
	size_t victims;
	struct writer *writer;
};

static void life_free(void *life)
{
	g_free(((struct life *)life)->signals_left);
	g_free(life);
}

static struct life *life_find(struct distiller *distiller, pid_t pid)
{
	return g_hash_table_lookup(distiller->living, GINT_TO_POINTER(pid));
}

/* The life that the event belongs to: for a fork, the child's. */
static struct life *life_follow(struct distiller *distiller, const struct event *event)
{
	pid_t pid = event->holder ?: event->pid;
	struct life *life = life_find(distiller, pid);
	bool forks = event->type == EVENT_FORK && !event->fork.thread && !event->holder;

	if (!forks && (life || event->type != EVENT_PROCESS)) {
		if (event->type == EVENT_EXIT && !event->holder)
			g_hash_table_remove(distiller->living, GINT_TO_POINTER(pid));
		return life;
	}
	if (distiller->born == distiller->lives->len)
		g_ptr_array_add(distiller->lives, g_new0(struct life, 1));

	struct life *born = distiller->lives->pdata[distiller->born++];

	born->parent = life;
	g_hash_table_insert(distiller->living, GINT_TO_POINTER(forks ? event->fork.child : pid),
			    born);
	return born;
}

static uint32_t *signal_counter(struct life *life, const struct event *event)
{
	if (event->type != EVENT_SIGNAL && event->type != EVENT_DELIVERY)
		return NULL;

	int signo = event_signo(event);

	life->signals_left = life->signals_left ?: g_new0(uint32_t, SIGNAL_MAX + 1);
	return &life->signals_left[signal_is_valid(signo) ? signo : 0];
}

static void victims_find(void *context, const struct event *event)
{
	struct distiller *distiller = context;
	struct life *life = life_follow(distiller, event);
	uint32_t *counter = life ? signal_counter(life, event) : NULL;

	if (counter)
		++*counter;
	if (life && event->type == EVENT_SIGNAL && event->signal.signo == SIGPIPE)
		life->broken_socket = !g_str_has_prefix(event->signal.object ?: "", "pipe:");
	/* The end of a shell pipeline is routine. */
	if (!life || event->type != EVENT_EXIT || event->holder || !event->exit.signo ||
	    (event->exit.signo == SIGPIPE && !life->broken_socket))
		return;
	life->victim = true;
	distiller->victims++;
	for (; life && !life->kept; life = life->parent)
		life->kept = true;
}

static void evidence_copy(void *context, const struct event *event)
{
	struct distiller *distiller = context;
	struct life *life = life_follow(distiller, event);
	uint32_t *counter = life ? signal_counter(life, event) : NULL;
	bool general = event->type == EVENT_START || !event->pid;

	if (life ? !life->kept : !general || event->type == EVENT_SIGNAL)
		return;
	if (counter && (*counter)-- > LAST_SIGNALS)
		return;
	if (event->type == EVENT_END) {
		struct event note = event_blank(EVENT_BLIND_SPOT, FROM_RECORDER, event->time, 0, 0);

		note.id = event->id;
		note.blind_spot.text = "to save space, only deaths by signal and the last signals "
				       "before them were kept";
		note.blind_spot.remedy = "a larger --max-size";
		writer_add(distiller->writer, &note);
	}
	writer_add(distiller->writer, event);
}

bool recording_distil(const char *from, const char *to, GError **error)
{
	g_autoptr(GPtrArray) lives = g_ptr_array_new_with_free_func(life_free);
	g_autoptr(GHashTable) living = g_hash_table_new(NULL, NULL);
	g_autoptr(GBytes) bytes = input_load(from, error);
	struct distiller distiller = { lives, living };

	if (!bytes || !recording_parse(from, bytes, RECORDING_EVENTS,
				       (struct event_sink){ victims_find, &distiller }, error))
		return false;
	if (!distiller.victims)
		return true;
	distiller.writer = writer_open(&(struct writer_options){ .path = to }, error);
	if (!distiller.writer)
		return false;
	g_hash_table_remove_all(living);
	distiller.born = 0;
	recording_parse(from, bytes, RECORDING_EVENTS,
			(struct event_sink){ evidence_copy, &distiller }, NULL);
	return writer_close(distiller.writer, error);
}
