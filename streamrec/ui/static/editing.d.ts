/** Labels as the server takes them: start, end and label. */
type Rows = [number, number, string][];

/** Unsaved labels: all the spans, and the rows that the label file had when the edits began. */
interface LabelDraft {
  all: Span[];
  saved: Rows;
}

interface Status {
  /** Differs each time that the daemon is started. */
  run: string;
}
