/* The last stage before the file. */
#include "sigwatch/watch/recorder.h"

#include "core/model/model.h"
#include "core/recording/segments.h"
#include "core/recording/writer.h"

#include <errno.h>

/* Past the first, routine traffic is dropped and counted; past the second, recording ends. */
#define BACKLOG_ROUTINE_MAX (16U << 20)
#define BACKLOG_MAX (128U << 20)

/* Keeps a budget too small for one checkpoint from rotating at every event. */
#define SEGMENT_EVENTS_MIN 256

struct recorder {
	GMutex lock;
	const struct watch_hooks *hooks;
	struct writer *writer;
	struct segments *segments; /* or NULL */
	uint64_t segment_events;
	GError *problem;
	struct model *model;
	GPtrArray *facts; /* events about the whole recording, which checkpoints repeat */
	uint64_t last_id;
	struct loss_event dropped_signals;
	struct loss_event dropped_samples;
};

static void state_restate(void *context, struct event_sink sink)
{
	struct recorder *recorder = context;

	for (size_t i = 0; i < recorder->facts->len; i++) {
		struct event copy = *(const struct event *)recorder->facts->pdata[i];

		copy.holder = HOLDER_RECORDING;
		event_emit(sink, &copy);
	}
	model_restate(recorder->model, sink);
}

static struct writer *writer_start(struct recorder *recorder, const char *path, GError **error)
{
	return writer_open(&(struct writer_options){ path, state_restate, recorder }, error);
}

static void recorder_free(struct recorder *recorder)
{
	segments_close(recorder->segments);
	model_free(recorder->model);
	g_ptr_array_unref(recorder->facts);
	g_clear_error(&recorder->problem);
	g_free(recorder);
}

struct recorder *recorder_open(const struct watch_options *options, const struct watch_hooks *hooks,
			       GError **error)
{
	struct recorder *recorder = g_new0(struct recorder, 1);

	recorder->hooks = hooks;
	recorder->model = model_new();
	recorder->facts = g_ptr_array_new_with_free_func((GDestroyNotify)event_unref);
	recorder->dropped_signals.kind = LOST_SIGNALS;
	recorder->dropped_samples.kind = LOST_SAMPLES;
	if (!options->max_size)
		recorder->writer = writer_start(recorder, options->output, error);
	else if ((recorder->segments = segments_open(options->output, options->max_size, error)))
		recorder->writer = writer_start(recorder, segments_next(recorder->segments), error);
	if (recorder->writer && recorder->segments)
		segments_retire(recorder->segments, NULL);
	if (recorder->writer)
		return recorder;
	recorder_free(recorder);
	return NULL;
}

static void event_record(struct recorder *recorder, struct event *event)
{
	if (event->type != EVENT_SAMPLE)
		event->id = ++recorder->last_id;
	/* A checkpoint that this sets off must show the state before the event. */
	writer_add(recorder->writer, event);
	if (event->type != EVENT_SAMPLE)
		model_apply(recorder->model, event);
	if (event->type == EVENT_START || event->type == EVENT_SAMPLING ||
	    (event->type == EVENT_BLIND_SPOT && !event->pid))
		g_ptr_array_add(recorder->facts, (void *)event_copy(event));
	if (recorder->hooks->observe)
		recorder->hooks->observe(recorder->hooks->context, event);
}

static void drops_report(struct recorder *recorder, struct loss_event *dropped)
{
	if (!dropped->count)
		return;

	struct event event = event_blank(EVENT_LOSS, FROM_RECORDER, clock_now(), 0, 0);

	event.loss = *dropped;
	event.loss.reason = "the disk did not keep up";
	dropped->count = 0;
	event_record(recorder, &event);
}

static struct event end_event(const char *reason)
{
	struct event event = event_blank(EVENT_END, FROM_RECORDER, clock_now(), 0, 0);

	event.end.reason = reason;
	return event;
}

static void segment_rotate(struct recorder *recorder)
{
	struct writer *next =
		writer_start(recorder, segments_next(recorder->segments), &recorder->problem);
	struct event end = end_event("the next segment began");

	if (!next)
		return;
	end.id = ++recorder->last_id;
	writer_add(recorder->writer, &end);
	segments_retire(recorder->segments, recorder->writer);
	recorder->writer = next;
	recorder->segment_events = 0;
	writer_checkpoint(next);
}

/* The counter that takes this event if the disk is behind, or NULL for one that must be kept. */
static struct loss_event *drop_counter(struct recorder *recorder, const struct event *event)
{
	if (event->type == EVENT_SAMPLE)
		return &recorder->dropped_samples;
	if ((event->type == EVENT_SIGNAL &&
	     (event->signal.action >= ACTION_IGNORE || !event->signal.signo)) ||
	    (event->type == EVENT_DELIVERY && event->delivery.action >= ACTION_IGNORE))
		return &recorder->dropped_signals;
	return NULL;
}

void recorder_add(void *context, const struct event *event)
{
	struct recorder *recorder = context;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&recorder->lock);
	struct loss_event *dropped = writer_backlog(recorder->writer) > BACKLOG_ROUTINE_MAX
					     ? drop_counter(recorder, event)
					     : NULL;
	struct event numbered = *event;

	if (dropped) {
		if (!dropped->count++)
			dropped->since = event->time;
		return;
	}
	if (recorder->segments && !recorder->problem &&
	    ++recorder->segment_events > SEGMENT_EVENTS_MIN &&
	    segments_is_due(recorder->segments, writer_size(recorder->writer)))
		segment_rotate(recorder);
	if (event->type == EVENT_EXIT)
		drops_report(recorder, &recorder->dropped_signals);
	event_record(recorder, &numbered);
}

bool recorder_tick(struct recorder *recorder, GError **error)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&recorder->lock);

	drops_report(recorder, &recorder->dropped_signals);
	drops_report(recorder, &recorder->dropped_samples);
	if (recorder->hooks->tick)
		recorder->hooks->tick(recorder->hooks->context, writer_size(recorder->writer));
	if (recorder->problem)
		return fail(error, recorder->problem->code, "%s", recorder->problem->message);
	if (writer_backlog(recorder->writer) > BACKLOG_MAX)
		return fail(error, EIO, "the disk is %u MiB behind; record to a faster one",
			    BACKLOG_MAX >> 20);
	return writer_tick(recorder->writer, error);
}

bool recorder_is_watching(struct recorder *recorder, pid_t pid)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&recorder->lock);

	return model_identity(recorder->model, pid);
}

bool recorder_close(struct recorder *recorder, const char *reason, GError **error)
{
	drops_report(recorder, &recorder->dropped_signals);
	drops_report(recorder, &recorder->dropped_samples);

	struct event end = end_event(reason);

	event_record(recorder, &end);

	bool whole = writer_close(recorder->writer, error);

	recorder_free(recorder);
	return whole;
}

void recorder_discard(struct recorder *recorder)
{
	if (!recorder)
		return;
	writer_discard(recorder->writer);
	recorder_free(recorder);
}
