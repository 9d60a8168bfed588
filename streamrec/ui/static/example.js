// A vocabulary to start from. Its lines are short, since the editor is narrow.

/**
 * @param {string[]} labels the gestures, of which there must be at least one
 * @returns {string} TOML
 */
export function exampleVocabulary(labels) {
  const [first, second = first] = labels.map((label) => JSON.stringify(label));
  let twice = "twice";
  while (labels.includes(twice)) twice += "_over"; // a pattern cannot have a gesture's name
  return `# Lines like this are comments.

[patterns]
# A pattern is gestures in a row.
# Make this gesture two times, and
# the pattern is announced.
${twice} = [${first}, ${first}]

[roles]
# A sentence is words in a row:
# patterns or gestures with roles.
# S, the subject, says who acts.
S = ["${twice}"]
# VI, a verb, says what they do.
VI = [${second}]
# Make the S and then the VI, and
# they are announced as a sentence.
`;
}
