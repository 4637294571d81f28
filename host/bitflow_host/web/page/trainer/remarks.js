// The page's own words for what the trainer's Python reports. Each error and remark comes as a code and its facts.
// A text may have been pasted or opened, so none of these speaks of a file unless only a file can cause it.

import { Problem } from "../problems.js";
import { site } from "../site.js";
import { language, plural, t } from "../words.js";
import { tooMuchText } from "./makes.js";
import { NOT_DOWNLOADED } from "./trainer-link.js";

/** @typedef {{message?: string, code: string, facts: Record<string, any>}} Report */

/** @type {Record<string, (facts: any) => string>} */
export const WORDS = {
  // Reading
  no_text: () => t("There is no text in it."),
  other_format: ({ save_as }) =>
    t("The page cannot read this kind of file. Copy its text and paste it here, or save it as {kinds}.", {
      kinds: new Intl.ListFormat(language, { type: "disjunction" }).format(save_as.split(", ")),
    }),
  not_utf8: () => t("The page cannot read its letters. Copy its text and paste it here, or save it again as UTF-8."),
  damaged_file: () => t("It is damaged. Save it again, or copy its text and paste it here."),
  file_too_large: () => t("It is too large. Copy the part that you want, and paste it here."),
  bad_line: ({ line }) =>
    line
      ? t("Line {line} cannot be read. Look there for a missing quote, or a comma too many.", { line: String(line) })
      : t("A part of it cannot be read. Look for a missing quote, or a comma too many."),
  no_pairs: ({ line }) =>
    line
      ? t("Each line needs its answer, label or reply, and line {line} has none.", { line: String(line) })
      : t("The page found no pairs in it. Each line needs its answer, label or reply, as in two columns of a table."),
  mixed_kinds: () => t("Some of it is in pairs, and some is plain text. Use one kind at a time."),
  which_columns: () => t("It has several columns. Which of these should the model learn?"),
  which_sheet: () => t("It has several sheets or lists. Which one do you want?"),
  which_header: ({ text }) => t("What is the row “{text}”?", { text }),
  left_out: ({ count, text }) =>
    text
      ? plural("Left out {count} part: “{text}”.", "Left out {count} parts, starting with “{text}”.", { count, text })
      : plural(
          "Left out {count} part that is empty or unfinished.",
          "Left out {count} parts that are empty or unfinished.",
          { count },
        ),
  left_out_private: () => t("Left out who wrote each part, and when."),
  left_out_hidden: ({ count }) =>
    plural(
      "Left out {count} part that is hidden, or is not plain text.",
      "Left out {count} parts that are hidden, or are not plain text.",
      { count },
    ),
  not_used: ({ names }) => t("Did not use: {names}.", { names }),
  header_guessed: ({ text }) => t("Took “{text}” for the names of the columns.", { text }),
  data_guessed: ({ text }) => t("Kept the first row, “{text}”. Remove it if it only names the columns.", { text }),
  filled_down: ({ count }) =>
    plural("Filled {count} empty cell from the one above.", "Filled {count} empty cells from the ones above.", {
      count,
    }),
  tidied: () => t("Tidied its line breaks and marks."),
  close_reading: () => t("It could be read in another way too."),
  first_part: () => t("It is too long for this page, so this is only its first part."),
  labels_joined: ({ label, other }) => t("Took “{other}” to mean the same as “{label}”.", { label, other }),
  two_labels: ({ text, label, other }) =>
    t("“{text}” is under both “{label}” and “{other}”. Keep one.", { text, label, other }),

  // Training
  too_much_text: () => tooMuchText(site.trainer.largestText),
  too_little_text: ({ bytes, least }) =>
    t("That is too little to learn from. Add about {letters} more letters.", { letters: least - bytes }),
  too_many_labels: ({ labels, most }) =>
    t("You have {labels} answers or labels, and this page takes {most}. Take some out under Text.", { labels, most }),
  too_few_labels: () => t("It needs at least two different answers or labels to pick from. Add another under Text."),
  label_too_long: ({ text, most }) =>
    t("The answer that starts “{text}” is too long. Keep it under about {letters} letters.", { text, letters: most }),
  labels_too_long: () => t("Together, your answers are too long for a micro:bit. Shorten them, or take some out."),
  not_a_number: () => t("The training went wrong, so nothing was kept. Change the text a little, and try again."),
  stopped_at_once: () => t("Stopped before the first step, so nothing has changed."),
  starts_from: ({ model }) => t("It starts from the model {model}.", { model }),
  learns_labels: ({ labels }) =>
    plural("It will learn to pick from {count} label.", "It will learn to pick from {count} labels.", {
      count: labels,
    }),
  copies: ({ copies, samples }) =>
    plural(
      "{count} of {samples} samples is copied from your text.",
      "{count} of {samples} samples are copied from your text.",
      { count: copies, samples },
    ),
  ids_changed: () => t("It has learnt some new tokens from your text."),
  no_dictionary: () => t("The page has no dictionary for this language, so it knows only the words that you gave it."),
  cannot_know: () => t("It has learnt your lines. Go to Try, and see if it understands other ways of saying them."),
  missed: ({ line }) => t("It gets “{line}” wrong. Add another way of saying that.", { line }),
  too_alike: ({ line, other }) =>
    t("“{line}” and “{other}” are easy to mix up. Add other ways of saying each.", { line, other }),
  confused: ({ right, given, count }) =>
    plural(
      "{count} line for “{right}” was taken for “{given}”.",
      "{count} lines for “{right}” were taken for “{given}”.",
      { right, given, count },
    ),
  right_on: ({ right, lines }) =>
    plural(
      "In a test that hid each line in turn, it guessed {right} of {count} line rightly.",
      "In a test that hid each line in turn, it guessed {right} of {count} lines rightly.",
      { right, count: lines },
    ),

  // Using a model
  line_too_long: () => t("That line is too long for this model. Shorten it."),
  not_downloaded: () => NOT_DOWNLOADED,
  other_version: () => t("This model was made by another version of BitFlow. Its text is safe, so train it again."),
  damaged_model: () => t("This project's model is damaged. Its text is safe, so train it again."),
  model_too_large: () => t("This model is too large for a micro:bit. Make its text shorter, and train it again."),
  program_mistake: ({ line }) =>
    line
      ? t("Line {line} of your program has a mistake. Mend it under Code.", { line: String(line) })
      : t("Your program has a mistake. Mend it under Code."),
  program_too_large: () => t("Your program is too large for a micro:bit. Shorten it under Code."),
};

/** @param {Report} report One with no words here keeps those of the command line. */
export const worded = ({ message, code, facts }) => (Object.hasOwn(WORDS, code) ? WORDS[code](facts) : (message ?? ""));

/** @param {Report} report */
export const problemFrom = (report) => new Problem(worded(report));
