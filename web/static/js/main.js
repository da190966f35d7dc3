import "./actions.js";
import "./cards.js";
import "./composer.js";
import "./panel.js";
import "./work_area.js";
