// A draft against what is stored: whether it is unsaved, and whether someone else saved meanwhile.

import { parseExactly } from "../arguments.js";
import { call } from "../server.js";
import { spelled } from "./fields.js";

export class Saving {
  /** The Working version that the draft was made from: null for a pipeline that is not stored. */
  version = null;
  /** A `{version, saved_by, definition}` that someone else stored since. Its version is null if they deleted it. */
  theirs = null;
  isBusy = false;
  #text;
  #ownVersions = []; // saved here, and not yet brought back by a refresh

  startFrom(version, definition) {
    Object.assign(this, { version, theirs: null });
    this.#text = spelled(definition);
  }

  differsFrom(draft) {
    return spelled(draft) !== this.#text;
  }

  /** A copy of what the draft would be with no edits. */
  newest() {
    return this.theirs?.version ? parseStored(JSON.stringify(this.theirs)) : { version: this.version, definition: parseExactly(this.#text) };
  }

  /** Takes note of what a refresh says is stored. */
  heard(stored) {
    if (!this.#ownVersions.includes(stored.version)) this.theirs = stored;
    this.#ownVersions = this.#ownVersions.filter((version) => version > stored.version);
  }

  /** Says whether it saved. If not, `theirs` says what is in the way. */
  async save(draft, { overTheirs }) {
    if (this.theirs && !overTheirs) return false;
    const sent = parseExactly(JSON.stringify(draft)); // typing goes on meanwhile
    const { version } = this.theirs ?? this;
    this.isBusy = true;
    try {
      const { working_version } = await (version ? call("update_pipeline", { ...sent, expected_version: version }) : call("create_pipeline", sent));
      this.startFrom(working_version, sent);
      this.#ownVersions.push(working_version);
      return true;
    } catch (problem) {
      if (problem.code === "PIPELINE_NOT_FOUND") this.theirs = { version: null };
      else if (problem.code !== "STALE") throw problem;
      return false;
    } finally {
      this.isBusy = false;
    }
  }
}

/** Only the definition's numbers must keep their spelling. */
export const parseStored = (json) => ({ ...parseExactly(json), version: JSON.parse(json).version });
