id: embedded-web
axis: specialist
question: >-
  Where does this code host, build or talk to web content, and what goes wrong at that boundary?
  Consider web views, frames, script bridges and generated HTML. Follow data in both directions, and
  ask which page is really loaded at that moment.
counts:
  - Text is placed in HTML, an attribute, a URL or a script without the escaping for that context,
    so it runs as code or breaks the page.
  - A bridge or message handler acts for any origin or frame, or trusts the shape of the message.
  - Tokens, cookies, local files or native powers remain available after navigation to another site.
  - A link with a script, file or custom scheme is opened unchecked.
  - A script or message is sent before the page is ready, or is not sent again after a reload.
  - A failed load or dead web process leaves a blank view for good; a navigation decision is never
    answered.
  - Web storage keeps the last user's session after logout.
does_not_count:
  - Constant markup, or values that the template engine or a sanitiser already handles for that
    context.
  - A raw-HTML feature that is documented as taking trusted input, unless this code gives it
    something else.
  - A missing defensive header with no path to harm.
how_it_hides:
  - An apostrophe, backslash or newline in ordinary text ends a script string, and the error is
    discarded.
  - JSON is valid in a script element until it holds a closing script tag.
  - Content is sanitised, and then decoded, highlighted or turned into links.
  - The host is checked by substring, or only before redirects.
  - Each update of the native view reloads the page and wipes what was typed.
retire_when: >-
  The project hosts no web content and builds all HTML through templates that escape by context.
triggers:
  patterns:
    - 'web_?view|WKScript|WKNavigation|evaluateJavaScript|executeJavaScript|JavascriptInterface|loadHTMLString|BrowserWindow|contextBridge|\bipc(Main|Renderer)|QWebEngine|tauri::|\biframe|srcdoc|postMessage|window\.open\('
    - '(inner|outer)HTML|insertAdjacentHTML|document\.write|\bv-html|\{@html|bypassSecurityTrust|DOMPurify|mark_safe|\bMarkup\(|html_safe|\|\s*safe\b|autoescape|template\.(HTML|JS)|Html\.(Raw|fromHtml)|htmlspecialchars|(escape|sanitize|render|to)_?html|html[._]?escape'
    - '["''`]\s*<(!doctype html|html|body|script|style|div|span|img|table|td|li|p|h[1-6]|a)[ >]|<script\b'
