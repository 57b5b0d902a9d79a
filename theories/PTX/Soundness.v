(** * The mapping to PTX is sound
    Not trusted: Mapping.v has the statement. The four properties speak only of consistent source
    executions, so the proof goes by prefixes. If one has no race, the next is consistent, even
    where its last event races; and so it has no race either. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export Mapping.
From Cuq Require Import SeqCst.
From Cuq Require Prefixes.
Import ListNotations.

Lemma step_moves_data {k : kernel} {c : contract} {L : launch} {t : thread} {s next : state} {reply : Z} {a : access} :
  step k c L t s reply = Some (Accesses a, next) -> is_some (stored a) || is_some (loaded a) = true.
Proof.
  assert (finishes : forall i rest, finish k L t i rest s reply = (Accesses a, next) -> is_some (stored a) ||
           is_some (loaded a) = true).
  { unfold finish. intros [] rest; cbn [effect]; try destruct (truthy _); now intros [= <- _]. }
  unfold step, run_terminator, run_instruction. destruct (status_of s), (instructions (code s)) as [|i rest]; try easy.
  1, 3: now destruct (ending (code s)).
  - destruct find as [[]|]; [easy|]. specialize (finishes i rest).
    destruct i; try easy; intros equal; apply finishes; congruence.
  - intros [= equal]. eauto.
Qed.

Section OnePrefix.
Context {run : mapped_run}.
Variable c : contract.
Hypotheses (running : runs k c L trace X) (same_start : Ptx.initial X = contents L).
Hypotheses (chains : keeps_chains trace X) (uniform : seq_cst_is_uniform k trace X) (orderly : Ptx.co_follows_reads X).
Hypothesis calm : forall i j, early j -> ~ races k L G i j.

Lemma moves_data (i : nat) (x : location) : touches k G i x -> is_write k G i x \/ is_read k G i x.
Proof.
  intros touching. rewrite write_image, read_image. pose proof touching as (t & a & happens & _).
  destruct (stores_some happens) as [-> ->], happens as [reply found], (steps _ _ _ _ _ running _ _ found)
    as (_ & next & moves).
  apply step_moves_data, orb_prop in moves. tauto.
Qed.

Lemma values_agree (r : nat) (x : location) (b : Z) : reads k G r x b ->
  match source_of G r (byte x) with
  | Some w => w < r /\ writes k G w x b
  | None => copy x = None -> b = (contents L (in_allocation x) (byte x) mod 256)%Z
  end.
Proof.
  intros reading. destruct (source_image (ex_intro _ b reading)) as (same_value & from & written).
  destruct reading as (t & a & v & [m image]%access_image & (-> & _ & ->) & value & ->).
  unfold Ptx.reads_its_source, Ptx.byte_in, Ptx.loads, Ptx.stores in same_value. rewrite from, image in same_value.
  destruct (source_of G r (byte x)) as [w|]; cbn [option_map Ptx.access_in loaded with_mode] in same_value;
    rewrite value in same_value.
  - destruct (written w eq_refl) as (earlier & (_ & u & d & v' & happens & covered & value' & _) & _),
      (access_image happens) as [n image'].
    rewrite image' in same_value. cbn [Ptx.access_in stored with_mode] in same_value. rewrite value' in same_value.
    apply andb_prop in same_value as [_ equal%Z.eqb_eq]. split; [exact earlier|]. now exists u, d, v'.
  - unfold space_in in same_value. rewrite same_start in same_value. destruct (is_shared k (target a)); [easy|].
    intros _. now apply Z.eqb_eq.
Qed.

Lemma prefix_consistent : consistent k c L G.
Proof.
  split; try apply running.
  - exact values_agree.
  - exact co_irrefl.
  - intros u v w. exact co_trans.
  - intros v w x first second distinct [path|strong];
      [left; exact (hb_co chains orderly path first second)|exact (strong_total first second distinct strong)].
  - intros i j x. exact (hb_coherent chains orderly calm).
  - intros w u x edge _. exact (rf_not_co orderly edge).
  - intros u w x _ _. exact (rb_not_co orderly).
  - intros w r x y. exact not_torn.
  - exact (psc_acyclic chains orderly calm moves_data uniform).
Qed.
End OnePrefix.

Lemma consistent_unless_raced (k : kernel) (c : contract) (L : launch) (X : Ptx.execution) (prefix rest : list event) :
  ptx_execution k c L (prefix ++ rest) X ->
  (forall i j, S j < length prefix -> ~ races k L (mapped_back prefix X) i j) ->
  consistent k c L (mapped_back prefix X).
Proof.
  intros [running image holds orderly listed chains uniform].
  assert (long : 3 * length prefix <= Ptx.count X) by (rewrite (three_each _ _ _ _ image), app_length; lia).
  apply (@prefix_consistent (Build_mapped_run k L prefix X long (fun i t l =>
      Prefixes.prefix_maps k L X prefix rest image) holds listed));
    cbn; eauto using Prefixes.prefix_runs, Prefixes.prefix_keeps_chains, Prefixes.prefix_is_uniform, starts_alike.
Qed.

(** If a kernel has the four properties, then every execution that PTX allows of its mapped events
    is a consistent source execution, and has no fault. *)
Theorem mapping_sound (k : kernel) (c : contract) :
  free_of Race k c -> free_of Barrier k c -> free_of Memory k c -> free_of Panic k c -> safe_under_ptx k c.
Proof.
  intros no_race no_divergence no_undefined no_panic L trace X is_allowed execution.
  assert (clean : forall source, consistent k c L source -> forall i p, ~ fault k c L source p i).
  { intros source. apply no_fault; [now intros []|exact is_allowed]. }
  enough (prefixes : forall prefix rest, ptx_execution k c L (prefix ++ rest) X ->
           consistent k c L (mapped_back prefix X)).
  { rewrite <- (app_nil_r trace) in execution. eauto. }
  intros prefix.
  induction prefix as [|e prefix IH] using rev_ind; intros rest whole;
    apply (consistent_unless_raced _ _ _ _ _ _ whole); [easy|].
  intros i j inside race. rewrite app_length in inside. cbn in inside. apply Prefixes.already_races in race; [|lia].
  rewrite <- app_assoc in whole. apply (clean _ (IH _ whole) j Race). right. now exists i.
Qed.
