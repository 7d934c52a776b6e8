/* A job's insides: job.c runs it, job_face.c answers its Request, and job_view.c shows it. */
#pragma once

#include "app.h"

/* Counted: by the console while it runs, as the latest, and by each screen that shows it. */
struct Job {
	char *title;
	JobDisplay display;
	const JobCalls *calls;
	void *data;
	Face face;
	Request *request; /* Null once it has ended */
	pthread_t thread;

	/* The main thread's own. */
	Pager output;
	int64_t started_ms;
	bool asking;
	Tone tone; /* of its outcome */
	const char *outcome_word;

	pthread_mutex_t mutex;
	pthread_cond_t changed;
	Doc *unseen;
	bool afresh;          /* unseen replaces the output */
	const Form *question; /* until it is answered */
	char *answer;
	bool cancelled, ended;
	Error *outcome;
};

Job *job_ref(Job *job);
void job_unref(Job *job);
void job_cancel(Job *job);
Face job_face(Job *job);
/* On the main thread: puts up the question that it is waiting on, if there is one and no other form is up. */
void job_put_question(Console *console, Job *job);
void job_open_screen(Console *console, Job *job);
bool job_is_in_view(const Console *console, const Job *job);
