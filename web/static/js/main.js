import "./actions.js";
import "./app_forms.js";
import "./app_screen.js";
import "./cards.js";
import "./composer.js";
import "./editor/sql_editor.js";
import "./panel.js";
import "./work_area.js";
