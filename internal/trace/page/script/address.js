// The page's address, which names what is selected, so that it can be sent to a colleague.

/** Browsers refuse a page that changes its address too often, as a held key would. In milliseconds. */
const addressPause = 350;

export class Address {
  /** @type {string | undefined} what is to be written once the pause is over */
  due;
  isPausing = false;

  constructor() {
    addEventListener("hashchange", () => {
      this.due = undefined;
    });
  }

  /**
   * Changes the address, and adds nothing to the history.
   * @param {string} hash
   */
  replace(hash) {
    this.due = this.isPausing ? hash : undefined;
    if (this.isPausing || hash === location.hash) {
      return;
    }
    history.replaceState(null, "", hash);
    this.isPausing = true;
    setTimeout(() => {
      this.isPausing = false;
      this.replace(this.due ?? location.hash);
    }, addressPause);
  }

  /**
   * Goes to a place, as a link does.
   * @param {string} hash
   * @param {string} back where the browser's Back is to lead
   */
  visit(hash, back) {
    this.due = undefined;
    history.replaceState(null, "", back);
    location.hash = hash;
  }
}
