const SHOWN_MS = 1_500;

/** A browser gives no clipboard to a page served over plain HTTP, so the command is also selected. */
export function listenForCopy(): void {
  document.addEventListener('click', async ({ target }) => {
    const button = (target as Element).closest<HTMLElement>('[data-copy]');
    const command = button?.previousElementSibling;
    if (!button || !command) return;
    getSelection()?.selectAllChildren(command);
    await navigator.clipboard?.writeText(command.textContent ?? '');
    button.textContent = navigator.clipboard ? 'Copied' : 'Selected';
    setTimeout(() => {
      button.textContent = 'Copy';
    }, SHOWN_MS);
  });
}
