// Grafana's own types for a dashboard and our kinds of panel. test_files.py appends the dashboards.
import type { Dashboard, FieldConfig, GraphFieldConfig, Panel } from "@grafana/schema";
import type { Options as BarGauge } from "@grafana/schema/dist/esm/raw/composable/bargauge/panelcfg/x/BarGaugePanelCfg_types.gen";
import type { Options as Stat } from "@grafana/schema/dist/esm/raw/composable/stat/panelcfg/x/StatPanelCfg_types.gen";
import type { Options as Table } from "@grafana/schema/dist/esm/raw/composable/table/panelcfg/x/TablePanelCfg_types.gen";
import type { Options as TimeSeries } from "@grafana/schema/dist/esm/raw/composable/timeseries/panelcfg/x/TimeSeriesPanelCfg_types.gen";

// JSON holds an enum's values as plain strings.
type Json<T> = T extends string ? `${T}` : T extends object ? { [K in keyof T]: Json<T[K]> } : T;

type PanelOf<Type, Options, Custom = never> = Omit<Panel, "type" | "options" | "fieldConfig"> & {
  type: Type;
  options: Partial<Options>;
  fieldConfig: { defaults: Omit<FieldConfig, "custom"> & { custom?: Custom }; overrides: [] };
};

type Checked = Json<
  Omit<Dashboard, "panels"> & {
    panels: Array<
      | PanelOf<"bargauge", BarGauge>
      | PanelOf<"stat", Stat>
      | PanelOf<"table", Table>
      | PanelOf<"timeseries", TimeSeries, GraphFieldConfig>
    >;
  }
>;
